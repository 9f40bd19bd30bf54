/* The life of recipes, and what they read. See promise.h. */
#include "engine/tape/expression.h"
#include "engine/tape/promise.h"

static pg_storage *value_of(const pg_tape *recipe) { return recipe->writes[0].view.storage; }

static void stop_depending(pg_storage *storage) {
    storage->dependents--;
    pg_storage_collect(storage);
}

void pg_recipe_hold_reads(pg_tape *recipe) {
    for (int i = 0; i < recipe->read_count; i++)
        if (recipe->reads[i].view.storage)
            recipe->reads[i].view.storage->dependents++;
}

void pg_recipe_install(pg_tape *recipe) {
    struct pg_engine *engine = value_of(recipe)->context->engine;
    value_of(recipe)->promise->recipe = recipe;
    recipe->next = engine->recipes;
    engine->recipes = recipe;
    engine->recipe_count++;
}

void pg_recipe_free(pg_context *context, pg_tape *recipe) {
    if (!recipe)
        return;
    pg_tape **link = &context->engine->recipes;
    while (*link && *link != recipe)
        link = &(*link)->next;
    if (*link) {
        *link = recipe->next;
        context->engine->recipe_count--;
    }
    for (int i = 0; i < recipe->read_count; i++)
        if (recipe->reads[i].view.storage)
            stop_depending(recipe->reads[i].view.storage);
    pg_tape_free_closed(context, recipe);
}

static int move_to_snapshot(pg_operand *read) {
    pg_storage *original = read->view.storage;
    if (pg_take_snapshot(&read->view, &read->bounds) < 0)
        return -1;
    read->view.storage->dependents++;
    pg_storage_release(read->view.storage);
    stop_depending(original);
    return 0;
}

/* NULL stands for all storage that is known to users' kernels. */
static bool will_change(const pg_operand *read, const pg_storage *changing) {
    const pg_storage *storage = read->view.storage;
    return storage && (changing ? storage == changing : storage->known_to_kernels);
}

static int release(pg_context *context, const pg_storage *changing) {
    for (pg_tape *recipe = context->engine->recipes; recipe;) {
        pg_operand *reads = recipe->reads, *end = reads + recipe->read_count;
        size_t bytes = 0;
        for (const pg_operand *read = reads; read < end; read++)
            bytes +=
                will_change(read, changing) ? pg_snapshot_bytes(&read->view, &read->bounds) : 0;
        if (bytes > value_of(recipe)->size / 2) {
            if (pg_promise_keep(value_of(recipe)) < 0)
                return -1;
            recipe = context->engine->recipes; /* others may have gone with it */
            continue;
        }
        for (pg_operand *read = reads; read < end; read++)
            if (will_change(read, changing) && move_to_snapshot(read) < 0)
                return -1;
        recipe = recipe->next;
    }
    return 0;
}

int pg_recipes_release(pg_storage *storage) {
    return storage->dependents ? release(storage->context, storage) : 0;
}

int pg_recipes_release_known(pg_context *context) {
    if (release(context, NULL) < 0)
        return -1;
    context->engine->has_recipes_on_known_memory = false;
    return 0;
}

bool pg_recipe_reopen(pg_tape *recipe, pg_tape *open) {
    pg_storage *storage = value_of(recipe);
    pg_room room = {recipe->node_count, recipe->read_count, recipe->scalar_words,
                    recipe->bound_bytes};
    if (recipe->plan.axes || recipe->transforms ||
        !pg_same_extents(recipe->shape, open->shape, open->rank) || storage->readers ||
        storage->dependents || open->copy_count == PG_MAX_COPIES || !pg_tape_has_room(open, &room))
        return false;
    for (int i = 0; i < recipe->read_count; i++)
        if (recipe->reads[i].view.storage && recipe->reads[i].view.storage->writers)
            return false;
    pg_expression same;
    pg_expression_in_place(&same, recipe);
    int node = pg_express(open, &same, recipe->writes[0].node);
    pg_note_copy(open, node, &recipe->writes[0].view, NULL, recipe->generation);
    pg_tape_add_write(open, PG_ROLE_STORE, &recipe->writes[0].view, node, 0);
    open->last_used = ++storage->context->engine->clock;
    storage->promise->recipe = NULL;
    pg_recipe_free(storage->context, recipe);
    return true;
}
