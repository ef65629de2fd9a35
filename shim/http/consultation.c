#include "http/consultation.h"

#include <string.h>

#include "base/clock.h"
#include "base/scratch.h"
#include "http/allocator.h"
#include "http/product.h"
#include "output/background.h"
#include "output/errand.h"

#define CONSULTATION_PATIENCE (2 * CLOCK_SECOND)
#define CONSULTATION_SOURCE_PATIENCE (10 * CLOCK_SECOND)

/* The question that is with the errand thread. It has memory of its own, as its asker may leave first. */
static struct {
    struct consultation *asker;
    int64_t deadline_ns;
    struct scratch scratch;
    struct consultation_answer answer;
} consultation_errand;

static enum published_type consultation_type(enum consultation_subject subject)
{
    return subject == CONSULTATION_SOURCE ? PUBLISHED_SOURCE : PUBLISHED_VARIABLE;
}

bool consultation_begin(struct consultation *consultation, struct pool *pool,
                        enum consultation_subject last_subject, bool is_direct)
{
    struct bytes list = {.pool = pool};
    struct consultation_answer answer = {.subject = CONSULTATION_ALLOCATOR, .content.pool = pool};
    bytes_append(&list, &answer, sizeof answer);
    for (answer.subject++; answer.subject <= last_subject; answer.subject++) {
        for (answer.name[0] = '\0'; published_next(consultation_type(answer.subject), answer.name);)
            bytes_append(&list, &answer, sizeof answer);
    }
    *consultation = (struct consultation){(struct consultation_answer *)list.data, list.size / sizeof answer,
                                          0, is_direct};
    return !list.failed;
}

static void consultation_ask(struct consultation_answer *answer)
{
    if (answer->subject != CONSULTATION_ALLOCATOR) {
        answer->problem = published_read(consultation_type(answer->subject), answer->name, &answer->content);
        return;
    }
    struct json json = {.out = &answer->content, .depth = 2};
    json_open(&json, NULL, '{');
    allocator_describe(&json);
    json_close(&json, '}');
}

static void consultation_run_errand(void)
{
    consultation_ask(&consultation_errand.answer);
}

static void consultation_send(struct consultation *consultation, const struct consultation_answer *question,
                              int64_t now_ns)
{
    scratch_release(&consultation_errand.scratch);
    consultation_errand.asker = consultation;
    consultation_errand.deadline_ns =
        now_ns +
        (question->subject == CONSULTATION_SOURCE ? CONSULTATION_SOURCE_PATIENCE : CONSULTATION_PATIENCE);
    consultation_errand.answer = *question;
    consultation_errand.answer.content.pool = &consultation_errand.scratch.pool;
    errand_send(consultation_run_errand, consultation_errand.deadline_ns);
}

static void consultation_receive(struct consultation_answer *answer)
{
    const struct consultation_answer *given = &consultation_errand.answer;
    answer->problem = given->content.failed ? PRODUCT_NO_MEMORY : given->problem;
    if (!answer->problem)
        bytes_append(&answer->content, given->content.data, given->content.size);
    scratch_release(&consultation_errand.scratch);
}

/* Returns whether the answer has come, or never will. */
static bool consultation_ask_by_errand(struct consultation *consultation, struct consultation_answer *answer,
                                       int64_t now_ns)
{
    bool is_out = errand_is_out(), is_ours = consultation_errand.asker == consultation;
    if (is_ours && !is_out) {
        consultation_receive(answer);
    } else if (is_out && now_ns >= consultation_errand.deadline_ns) {
        answer->problem = is_ours ? "The program did not answer in time"
                                  : "The program has yet to answer an earlier question";
    } else if (!errand_is_available()) {
        answer->problem = "No thread could be started to ask the program";
    } else {
        if (!is_out && !consultation_errand.asker)
            consultation_send(consultation, answer, now_ns);
        return false;
    }
    consultation_end(consultation);
    return true;
}

int64_t consultation_step(struct consultation *consultation, int64_t now_ns)
{
    for (; consultation->answered < consultation->count; consultation->answered++) {
        struct consultation_answer *answer = &consultation->answers[consultation->answered];
        if (consultation->is_direct)
            consultation_ask(answer);
        else if (!consultation_ask_by_errand(consultation, answer, now_ns))
            return consultation_errand.deadline_ns;
        if (answer->content.failed)
            answer->problem = PRODUCT_NO_MEMORY;
    }
    return 0;
}

void consultation_end(struct consultation *consultation)
{
    if (consultation->is_direct || consultation_errand.asker != consultation)
        return;
    consultation_errand.asker = NULL;
    /* Another may be waiting for its turn. */
    background_wake();
}

void consultation_after_fork(void)
{
    memset(&consultation_errand, 0, sizeof consultation_errand);
}
