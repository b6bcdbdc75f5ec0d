#pragma once

#include "core/host/clock.hpp"
#include "netcode/player.hpp"
#include "sim/simulation.hpp"
#include "tick/server.hpp"
#include "transport/open.hpp"

namespace lpl::bench {

/// The real server on one thread, on a free port of 127.0.0.1, over the transport that the daemon would
/// choose, with its players.
struct LoopbackServer {
    static constexpr uint32_t tick_rate = 60;

    /// `world` gets room for the avatars. The clock must outlive the server.
    [[nodiscard]] static Result<std::unique_ptr<LoopbackServer>> create(SimulationSettings world,
                                                                        uint32_t most_players, Clock& clock);
    explicit LoopbackServer(Clock& chosen) : clock(chosen) {}

    /// A token that names this server and no other.
    [[nodiscard]] Bytes mint(uint64_t player, uint64_t minted_unix_seconds, const TokenKey& signer) const;
    /// Adds to `players`.
    [[nodiscard]] Result<> join();
    /// Gives each player a frame.
    void play();
    [[nodiscard]] uint64_t connected() const;
    [[nodiscard]] Transport& transport() const { return *opened.transport; }
    /// The likely cause of a loss, to end a message with. May be empty.
    [[nodiscard]] std::string warning() const;

    Clock& clock;
    TokenKey key{};
    OpenedTransport opened;
    WorkerPool workers{1};
    std::unique_ptr<Simulation> simulation;
    std::unique_ptr<Server> server;
    /// Last, so that their goodbyes go to a port that is still ours.
    std::vector<std::unique_ptr<Player>> players;
};

} // namespace lpl::bench
