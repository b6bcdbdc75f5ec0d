#include "proto/messages/neighbours.h"

#include "proto/fixed.h"
#include "proto/messages/snapshot.h"

#include <assert.h>
#include <string.h>

enum { WIDTH_BITS = 5, LOW_HANDLE_BITS = 7, FLAG_BITS = 8, MATERIAL_BITS = 8 };
enum { FULL_RESTITUTION = 128, MOST_REST_TICKS = 65535 };
/* 100 times a gravity of 1,000 m/s^2, at 10 Hz. */
enum { LARGEST_GRAVITY_STEP = 10001 * LPL_FIXED_ONE };
enum { LARGEST_GROUND_FRICTION = 256, LARGEST_SLEEP_SPEED = 10 * LPL_FIXED_ONE, MOST_ITERATIONS = 64 };

void lpl_physics_rules_put(lpl_bit_writer* bits, const lpl_physics_rules* rules) {
    lpl_bits_put(bits, (uint32_t)rules->gravity_step, 32);
    lpl_bits_put(bits, rules->damping_loss, 32);
    lpl_bits_put(bits, (uint32_t)rules->ground_friction, 32);
    lpl_bits_put(bits, (uint32_t)rules->sleep_speed, 32);
    lpl_bits_put(bits, rules->sleep_ticks, 32);
    lpl_bits_put(bits, rules->iterations, 32);
}

static uint32_t get_at_most(lpl_bit_reader* bits, uint32_t limit) {
    const uint32_t value = lpl_bits_get(bits, 32);
    bits->failed |= value > limit;
    return value;
}

void lpl_physics_rules_get(lpl_bit_reader* bits, lpl_physics_rules* rules) {
    rules->gravity_step = (int32_t)get_at_most(bits, LARGEST_GRAVITY_STEP);
    rules->damping_loss = lpl_bits_get(bits, 32);
    rules->ground_friction = (int32_t)get_at_most(bits, LARGEST_GROUND_FRICTION);
    rules->sleep_speed = (int32_t)get_at_most(bits, LARGEST_SLEEP_SPEED);
    rules->sleep_ticks = get_at_most(bits, MOST_REST_TICKS);
    rules->iterations = get_at_most(bits, MOST_ITERATIONS);
}

static lpl_material usual_material(int32_t mass_kg, int32_t restitution, const lpl_physics_rules* rules) {
    return (lpl_material){mass_kg * LPL_FIXED_ONE, 64, restitution, rules->gravity_step, rules->damping_loss};
}

static lpl_material usual_avatar(const lpl_physics_rules* rules) {
    return usual_material(80, 0, rules);
}

static lpl_neighbour_body usual_body(const lpl_physics_rules* rules) {
    return (lpl_neighbour_body){.flags = LPL_NEIGHBOUR_DRIVEN | LPL_NEIGHBOUR_SUPPORTED,
                                .material = usual_material(1, 64, rules)};
}

/* Each is under 2^30 in size. */
static void put_numbers(lpl_bit_writer* bits, const int32_t* numbers, int count, int stride) {
    uint64_t all = 0;
    for (int index = 0; index < count; ++index) {
        all |= lpl_zigzag(numbers[index * stride]);
    }
    const unsigned width = lpl_bit_length(all);
    assert(width < 1U << WIDTH_BITS);
    lpl_bits_put(bits, width, WIDTH_BITS);
    for (int index = 0; index < count; ++index) {
        lpl_bits_put(bits, lpl_zigzag(numbers[index * stride]), width);
    }
}

static void get_numbers(lpl_bit_reader* bits, int32_t* numbers, int count, int stride, int32_t limit) {
    const unsigned width = lpl_bits_get(bits, WIDTH_BITS);
    for (int index = 0; index < count; ++index) {
        const int32_t number = numbers[index * stride] = (int32_t)lpl_unzigzag(lpl_bits_get(bits, width));
        bits->failed |= number < -limit || number > limit;
    }
}

static bool put_flag(lpl_bit_writer* bits, bool flag) {
    lpl_bits_put(bits, flag, 1);
    return flag;
}

/* Most bodies walk on one floor, so y is seldom other than `usual_y`. */
static void put_vector(lpl_bit_writer* bits, const int32_t vector[3], int32_t usual_y) {
    put_numbers(bits, vector, 2, 2);
    if (put_flag(bits, vector[1] != usual_y)) {
        put_numbers(bits, vector + 1, 1, 1);
    }
}

static void get_vector(lpl_bit_reader* bits, int32_t vector[3], int32_t usual_y, int32_t limit) {
    get_numbers(bits, vector, 2, 2, limit);
    vector[1] = usual_y;
    if (lpl_bits_get(bits, 1) != 0) {
        get_numbers(bits, vector + 1, 1, 1, limit);
    }
}

static void put_material(lpl_bit_writer* bits, const lpl_material* material, const lpl_material* last) {
    if (!put_flag(bits, memcmp(material, last, sizeof *last) != 0)) {
        return;
    }
    lpl_bits_put_sized(bits, (uint32_t)material->mass);
    lpl_bits_put(bits, (uint32_t)material->friction, MATERIAL_BITS);
    lpl_bits_put(bits, (uint32_t)material->restitution, MATERIAL_BITS);
    if (put_flag(bits, material->gravity_step != last->gravity_step ||
                           material->damping_loss != last->damping_loss)) {
        lpl_bits_put(bits, (uint32_t)material->gravity_step, 32);
        lpl_bits_put(bits, material->damping_loss, 32);
    }
}

static lpl_material get_material(lpl_bit_reader* bits, lpl_material material) {
    if (lpl_bits_get(bits, 1) == 0) {
        return material;
    }
    const uint64_t mass = lpl_bits_get_sized(bits);
    material.mass = (int32_t)(mass & INT32_MAX);
    material.friction = (int32_t)lpl_bits_get(bits, MATERIAL_BITS);
    material.restitution = (int32_t)lpl_bits_get(bits, MATERIAL_BITS);
    if (lpl_bits_get(bits, 1) != 0) {
        material.gravity_step = (int32_t)get_at_most(bits, LARGEST_GRAVITY_STEP);
        material.damping_loss = lpl_bits_get(bits, 32);
    }
    bits->failed |= mass == 0 || mass > INT32_MAX || material.restitution > FULL_RESTITUTION;
    return material;
}

static void put_body(lpl_bit_writer* bits, const lpl_neighbour_body* body, const lpl_neighbour_body* last) {
    lpl_bits_put_small(bits, body->handle >> LOW_HANDLE_BITS);
    lpl_bits_put(bits, body->handle, LOW_HANDLE_BITS);
    if (put_flag(bits, body->flags != last->flags)) {
        lpl_bits_put(bits, body->flags, FLAG_BITS);
    }
    put_vector(bits, body->offset, last->offset[1]);
    put_vector(bits, body->velocity, 0);
    if ((body->flags & LPL_NEIGHBOUR_WALKER) == 0) {
        lpl_bits_put_small(bits, body->rest_ticks);
    } else if (put_flag(bits, body->wish[0] != body->velocity[0] || body->wish[1] != body->velocity[2])) {
        put_numbers(bits, body->wish, 2, 1);
    }
    if ((body->flags & LPL_NEIGHBOUR_CHARACTER) != 0) {
        put_numbers(bits, &body->acceleration, 1, 1);
    }
    if ((body->flags & LPL_NEIGHBOUR_DRIVEN) != 0) {
        lpl_bits_put_small(bits, body->ticks_to_turn);
        if (body->ticks_to_turn != 0) {
            put_numbers(bits, body->next_wish, 2, 1);
        }
    }
    put_material(bits, &body->material, &last->material);
}

static void get_body(lpl_bit_reader* bits, lpl_neighbour_body* body, const lpl_neighbour_body* last) {
    const uint32_t high_handle = lpl_bits_get_small(bits);
    *body =
        (lpl_neighbour_body){.handle = high_handle << LOW_HANDLE_BITS | lpl_bits_get(bits, LOW_HANDLE_BITS)};
    body->flags = lpl_bits_get(bits, 1) != 0 ? lpl_bits_get(bits, FLAG_BITS) : last->flags;
    get_vector(bits, body->offset, last->offset[1], LPL_NEIGHBOUR_MAX_OFFSET);
    get_vector(bits, body->velocity, 0, LPL_NEIGHBOUR_MAX_SPEED);
    if ((body->flags & LPL_NEIGHBOUR_WALKER) == 0) {
        body->rest_ticks = lpl_bits_get_small(bits);
    } else if (lpl_bits_get(bits, 1) != 0) {
        get_numbers(bits, body->wish, 2, 1, LPL_NEIGHBOUR_MAX_SPEED);
    } else {
        body->wish[0] = body->velocity[0];
        body->wish[1] = body->velocity[2];
    }
    if ((body->flags & LPL_NEIGHBOUR_CHARACTER) != 0) {
        get_numbers(bits, &body->acceleration, 1, 1, INT32_MAX);
    }
    body->ticks_to_turn = (body->flags & LPL_NEIGHBOUR_DRIVEN) != 0 ? lpl_bits_get_small(bits) : 0;
    if (body->ticks_to_turn != 0) {
        get_numbers(bits, body->next_wish, 2, 1, LPL_NEIGHBOUR_MAX_SPEED);
    }
    body->material = get_material(bits, last->material);
    bits->failed |= high_handle >= LPL_MAX_HANDLES >> LOW_HANDLE_BITS || body->rest_ticks > MOST_REST_TICKS ||
                    body->acceleration < 0;
}

size_t lpl_neighbours_write(uint8_t at[LPL_NEIGHBOURS_SECTION_MAX_BYTES], const lpl_neighbour_list* list,
                            const lpl_physics_rules* rules) {
    assert(list->count >= 1 && list->count <= LPL_MAX_NEIGHBOURS);
    lpl_bit_writer bits = lpl_bits_writer(at + LPL_SECTION_HEADER_BYTES,
                                          LPL_NEIGHBOURS_SECTION_MAX_BYTES - LPL_SECTION_HEADER_BYTES);
    lpl_bits_put(&bits, list->tick, 8);
    lpl_bits_put(&bits, list->own_is_carried, 1);
    const lpl_material avatar = usual_avatar(rules);
    put_material(&bits, &list->own, &avatar);
    lpl_bits_put_small(&bits, list->count - 1);
    const lpl_neighbour_body first = usual_body(rules);
    for (uint32_t index = 0; index < list->count; ++index) {
        put_body(&bits, &list->bodies[index], index == 0 ? &first : &list->bodies[index - 1]);
    }
    assert(lpl_bits_fit(&bits));
    return lpl_section_finish(at, LPL_SECTION_NEIGHBOURS, lpl_bits_finish(&bits));
}

bool lpl_neighbours_read(const lpl_section* section, const lpl_physics_rules* rules,
                         lpl_neighbour_list* out) {
    lpl_bit_reader bits = lpl_bits_reader(section->body, section->body_bytes);
    out->tick = (uint8_t)lpl_bits_get(&bits, 8);
    out->own_is_carried = lpl_bits_get(&bits, 1) != 0;
    out->own = get_material(&bits, usual_avatar(rules));
    out->count = lpl_bits_get_small(&bits) + 1;
    if (out->count > LPL_MAX_NEIGHBOURS) {
        return false;
    }
    const lpl_neighbour_body first = usual_body(rules);
    for (uint32_t index = 0; index < out->count; ++index) {
        get_body(&bits, &out->bodies[index], index == 0 ? &first : &out->bodies[index - 1]);
    }
    return !bits.failed;
}
