#include "http/product.h"

#include "base/scratch.h"
#include "output/exclusive.h"

struct product_order {
    bool (*make)(struct product *product, void *context);
    void *context;
    const char *trigger;
    struct bytes *out;
    bool is_made;
};

static void product_job(void *context)
{
    struct product_order *order = context;
    struct scratch scratch;
    scratch_init(&scratch);
    struct product product = {.pool = &scratch.pool, .content.pool = &scratch.pool};
    order->is_made = render_init(&product.render, product.pool, order->trigger) &&
                     order->make(&product, order->context) && !product.content.failed;
    if (order->is_made && order->out) {
        bytes_append(order->out, product.content.data, product.content.size);
        order->is_made = !order->out->failed;
    }
    scratch_release(&scratch);
}

const char *product_make(bool (*make)(struct product *product, void *context), void *context,
                         const char *trigger, struct bytes *out)
{
    struct product_order order = {make, context, trigger, out, false};
    if (!exclusive_run(product_job, &order))
        return PRODUCT_STUCK;
    return order.is_made ? NULL : PRODUCT_NO_MEMORY;
}
