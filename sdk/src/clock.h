/* The client's two clocks, in the server's ticks. Each is the local time plus an offset that follows
 * measurements. */
#ifndef LPL_SDK_CLOCK_H
#define LPL_SDK_CLOCK_H

#include "proto/messages/control.h"

/* The offset that would have been enough lately: it has to cover the worst of the last few seconds. */
typedef struct lpl_follower {
    bool started;
    double offset;
    double latest;
    double worst[2]; /* in this period and in the one before */
    double period_start;
} lpl_follower;

/* All zeros is one that has not started. */
typedef struct lpl_clock {
    double tick_rate;
    uint64_t origin_ns;
    double now; /* ticks of local time since the origin */
    /* By how much the local time is past the tick of a packet when that is read. */
    lpl_follower lateness;
    /* By how much an input's tick must be past the local time for it to reach the server in time. */
    lpl_follower lead;
    /* From the lateness to the tick that is shown. */
    double buffer_ticks;
} lpl_clock;

void lpl_clock_start(lpl_clock* clock, uint32_t tick_rate, uint64_t now_ns);
void lpl_clock_advance(lpl_clock* clock, uint64_t now_ns);
/* The newest packet so far is of this tick. */
void lpl_clock_hear(lpl_clock* clock, uint64_t tick, uint64_t round_trip_ns);
/* An input that was made under this lead came with this many ticks to spare. */
void lpl_clock_learn_slack(lpl_clock* clock, double lead, int32_t slack_ticks);

/* Both are 0 until the server has been heard. */
double lpl_clock_view_tick(const lpl_clock* clock);
double lpl_clock_input_tick(const lpl_clock* clock);

#endif
