#pragma once

#include "client/connection.hpp"
#include "core/error.hpp"
#include "core/function_ref.hpp"
#include "core/host/clock.hpp"
#include "lpl/movement.h"
#include "lpl/plugin/adapter.h"

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace lpl {

struct CallSite;

struct BotsSettings {
    uint32_t count = 1;
    double seconds = 0; ///< 0 runs until stopped.
    /// How often each bot reads its socket and sends an input.
    uint32_t frame_rate = 60;
    /// Whether a bot comes back to a server that has restarted.
    bool reconnect = false;
    /// Most bots then send as a real client does, but decode no entities, predict nothing and keep no level.
    bool light = false;
    /// With `light`, how many of `count` stay full. By default one in a hundred, rounded up.
    std::optional<uint64_t> full_count;
    LinkFaults faults;
    /// The bot function of a game's plugin, and its `user` argument. With none, bots walk at random.
    lpl_bot_fn* brain = nullptr;
    void* brain_user = nullptr;
    /// Names the bot function in reports of a crash or a hang. It must be set if `brain` is.
    const CallSite* brain_site = nullptr;
    /// The movement function of a game's plugin, and its `user` argument, for the bots to predict with.
    lpl_movement_fn* movement = nullptr;
    void* movement_user = nullptr;
};

/// BotsReport's figures of those names, for the full or the light bots alone.
struct BotKindReport {
    uint32_t connected = 0;
    uint32_t dropped = 0;
    double snapshots_per_second = 0;
};

/// What takes a view or a prediction to know is of the full bots alone.
struct BotsReport {
    uint32_t connected = 0; ///< Got in at some time.
    uint32_t dropped = 0;   ///< Those of the connected that lost their connection before the end.
    uint32_t reconnects = 0;
    uint64_t hops = 0;         ///< From one node of a mesh to another.
    double longest_gap_ms = 0; ///< Between two snapshots of one connection, as a bot's frames see it.
    double seconds = 0;
    double snapshots_per_second = 0; ///< For one bot, over the time that it was connected.
    double visible_entities = 0;     ///< The mean over bots and frames, from each bot's first snapshot.
    double bytes_per_update = 0;     ///< All UDP payload received, over the entity updates in it.
    double corrections_per_tick = 0; ///< Wrong predictions, over the ticks that were predicted.
    double round_trip_ms = 0;        ///< The mean over bots, at the end.
    /// See MovementFaults. The first is a sum, and the others count bots.
    uint64_t late_corrections = 0;
    uint32_t fell_through = 0;
    uint32_t fell_out = 0;
    uint32_t stuck = 0;
    BotKindReport full;
    BotKindReport light;
    /// How many bots gave each reason. LPL_REASON_NONE is for those whose turn to connect never came.
    std::map<lpl_reason, uint32_t> refusals;
    std::map<lpl_reason, uint32_t> drops;
};

/// Plays `count` SDK clients, each with its own socket, from this thread. Returns when the time is up, when
/// `should_stop` says so, or when no bot is left. `token_for` is called just before a bot connects.
[[nodiscard]] Result<BotsReport> run_bots(const BotsSettings& settings, Clock& clock,
                                          FunctionRef<Result<ConnectToken>(uint32_t bot)> token_for,
                                          FunctionRef<bool()> should_stop);

} // namespace lpl
