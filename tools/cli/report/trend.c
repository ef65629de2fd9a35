/* A leak is memory that is never given back, so the judging is done on the floor: at each point, the least
 * that is live from then on. Passing spikes leave no mark on it. */
#include "tools/cli/report/trend.h"

#include <math.h>

/* At three standard deviations, growth takes nine samples of small blocks. */
#define SIGNIFICANT_DEVIATIONS 3.0
/* A site at rest stands about 1.5 deviations above its floor, so its floor seldom rises by 3 times that. */
#define FLUCTUATION_FACTOR 3.0
/* Growth has stopped when the last pause outlasts every earlier one by this factor, and this many samples
 * were due in it: a steady leak misses so many less than once in a hundred times. */
#define PAUSE_FACTOR 1.5
#define SAMPLES_DUE 5.0
/* It levels off when the last third's rate is below this share of the middle third's. */
#define LEVELLING_SHARE 0.4

struct curve {
    double floor[TREND_MAX_POINTS];
    const double *seconds;
    size_t last;
    double sample_weight; /* the variance that one unit of growth brings; 0 when it is exact */
};

static double rate_between(const struct curve *curve, size_t from, size_t to)
{
    return (curve->floor[to] - curve->floor[from]) / (curve->seconds[to] - curve->seconds[from]);
}

static enum trend_shape shape_of_rises(const struct curve *curve)
{
    size_t rises = 0, latest = 0;
    double longest_gap = 0;
    for (size_t i = 1; i <= curve->last; i++) {
        if (curve->floor[i] == curve->floor[i - 1])
            continue;
        if (rises++)
            longest_gap = fmax(longest_gap, curve->seconds[i] - curve->seconds[latest]);
        latest = i;
    }
    double pause = curve->seconds[curve->last] - curve->seconds[latest];
    if (rises == 1)
        return latest == 1 ? TREND_STOPPED : TREND_ONE_STEP;
    bool were_samples_due = rate_between(curve, 0, latest) * pause > SAMPLES_DUE * curve->sample_weight;
    if (pause > PAUSE_FACTOR * longest_gap && were_samples_due)
        return TREND_STOPPED;

    /* Growth in bursts, such as an array's that doubles, has no rate to speak of within a third. */
    size_t third = (curve->last + 1) / 3, late = curve->last - third, middle = late - third;
    double late_seconds = curve->seconds[curve->last] - curve->seconds[late];
    double due = LEVELLING_SHARE * rate_between(curve, middle, late) * late_seconds;
    double shortfall = due - (curve->floor[curve->last] - curve->floor[late]);
    bool is_smooth = 2 * rises > latest;
    return is_smooth && shortfall > 2 * sqrt(due * curve->sample_weight) ? TREND_LEVELS_OFF : TREND_STEADY;
}

struct trend trend_judge(const struct trend_point *points, const double *seconds, size_t count)
{
    struct curve curve = {.seconds = seconds, .last = count - 1};
    const struct trend_point *first = points, *last = &points[curve.last];
    double fluctuation = 0, lowest = last->value;
    for (size_t i = count; i--;) {
        curve.floor[i] = lowest = fmin(lowest, points[i].value);
        fluctuation += (points[i].value - lowest) / (double)count;
    }
    curve.sample_weight = last->value > 0 ? last->evidence.variance / last->value : 0;

    /* Where nothing was ever freed, the first point's samples are among the last's, and their error cancels.
     */
    struct trend trend = {.growth = last->value - first->value};
    trend.variance = fabs(last->evidence.variance + (fluctuation > 0 ? 1 : -1) * first->evidence.variance);

    size_t half = curve.last / 2;
    double gain = last->value - curve.floor[0], late_gain = last->value - curve.floor[half];
    if (gain == 0)
        trend.shape = fluctuation > 0 ? TREND_FLUCTUATES : TREND_FLAT;
    else if (gain < FLUCTUATION_FACTOR * fluctuation)
        trend.shape = TREND_FLUCTUATES;
    else if (late_gain < FLUCTUATION_FACTOR / 2 * fluctuation)
        trend.shape = TREND_STOPPED;
    else
        trend.shape = shape_of_rises(&curve);
    if (trend.shape == TREND_STEADY)
        trend.rate = fmin(rate_between(&curve, 0, curve.last),
                          late_gain > 0 ? rate_between(&curve, half, curve.last) : INFINITY);
    return trend;
}

bool trend_is_significant(double growth, double variance)
{
    return growth > 0 && growth >= SIGNIFICANT_DEVIATIONS * sqrt(variance);
}
