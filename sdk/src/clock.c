#include "clock.h"

#include <math.h>

static const double period_seconds = 2;
/* One very late packet raises an offset by at most this. */
static const double most_allowance_seconds = 0.4;
/* An offset that is further out than this jumps. Otherwise its clock runs fast or slow for a while. */
static const double jump_seconds = 0.5;
static const double rising_rate = 0.25;
static const double falling_rate = 0.05;
/* For a run of losses that is one longer than any seen lately. */
static const double spare_input_ticks = 1;

static void restart(lpl_follower* follower, double sample, double now) {
    *follower = (lpl_follower){true, sample, sample, {sample, sample}, now};
}

static double target_of(const lpl_follower* follower, double tick_rate) {
    return fmin(fmax(follower->worst[0], follower->worst[1]),
                follower->latest + most_allowance_seconds * tick_rate);
}

/* True if the offset jumped. */
static bool add_sample(const lpl_clock* clock, lpl_follower* follower, double sample) {
    if (!follower->started ||
        fabs(sample - follower->offset) >
            (jump_seconds + (sample < follower->offset ? most_allowance_seconds : 0)) * clock->tick_rate) {
        restart(follower, sample, clock->now);
        return true;
    }
    if (clock->now - follower->period_start >= period_seconds * clock->tick_rate) {
        follower->period_start = clock->now;
        follower->worst[1] = follower->worst[0];
        follower->worst[0] = sample;
    }
    follower->latest = sample;
    follower->worst[0] = fmax(follower->worst[0], sample);
    return false;
}

static void follow(lpl_follower* follower, double tick_rate, double elapsed) {
    const double error = target_of(follower, tick_rate) - follower->offset;
    follower->offset += fmax(fmin(error, rising_rate * elapsed), -falling_rate * elapsed);
}

void lpl_clock_start(lpl_clock* clock, uint32_t tick_rate, uint64_t now_ns) {
    *clock = (lpl_clock){.tick_rate = tick_rate, .origin_ns = now_ns};
}

void lpl_clock_advance(lpl_clock* clock, uint64_t now_ns) {
    const double now = (double)(now_ns - clock->origin_ns) * 1e-9 * clock->tick_rate;
    follow(&clock->lateness, clock->tick_rate, now - clock->now);
    follow(&clock->lead, clock->tick_rate, now - clock->now);
    clock->now = now;
}

void lpl_clock_hear(lpl_clock* clock, uint64_t tick, uint64_t round_trip_ns) {
    const double lateness = clock->now - (double)tick;
    if (add_sample(clock, &clock->lateness, lateness)) {
        /* The server's ticks have slipped against our time, so what its reports taught no longer holds. */
        const double round_trip = (double)round_trip_ns * 1e-9 * clock->tick_rate;
        restart(&clock->lead, round_trip - lateness + 1 + spare_input_ticks, clock->now);
    }
}

/* The sample does not depend on how the lead has changed since, so the delay of the report cannot make the
 * lead swing. */
void lpl_clock_learn_slack(lpl_clock* clock, double lead, int32_t slack_ticks) {
    (void)add_sample(clock, &clock->lead, lead - slack_ticks + spare_input_ticks);
}

static double within_range(double tick) {
    return fmin(fmax(tick, 0), (double)LPL_TICK_LIMIT);
}

double lpl_clock_view_tick(const lpl_clock* clock) {
    return clock->lateness.started ? within_range(clock->now - clock->lateness.offset - clock->buffer_ticks)
                                   : 0;
}

double lpl_clock_input_tick(const lpl_clock* clock) {
    return clock->lead.started ? within_range(clock->now + clock->lead.offset) : 0;
}
