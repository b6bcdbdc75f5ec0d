#pragma once

#include "plugin_host/script.hpp"
#include "session/virtual_client.hpp"
#include "store/folder.hpp"
#include "store/recorder.hpp"
#include "store/world_store.hpp"
#include "tick/server.hpp"

namespace lpl::test {

/// A game in the real server, with real clients, in virtual time. A test uses it as a game's developer would:
/// through the plugin's host table on one side, and the SDK on the other.
class GameRig : public testing::VirtualNetwork {
public:
    using Action = std::function<void(lpl_actor)>;

    /// It takes over the script's `tick` handler. With a folder, the world is kept in a store there.
    explicit GameRig(Script& script, Scene scene = {}, const ReplicationSettings& replication = {},
                     std::string folder = "");
    GameRig(const GameRig&) = delete;
    /// Checks that the game has made no mistake.
    ~GameRig();

    void run(uint32_t ticks);
    /// Runs one tick, in whose `tick` handler the game does this.
    void act(Action action);
    /// Runs for long enough that all which is pending has arrived, also under lose_packets().
    void settle() { run(is_lossy_ ? 5 * testing::tick_rate : testing::tick_rate); }
    /// From now on a fifth of the datagrams are lost, and the rest are late and out of order.
    void lose_packets();
    /// Stops cleanly, and starts from the store. The clients are gone.
    void restart();

    /// Connects a player, and stands them on the ground there.
    testing::VirtualClient& enter(uint64_t player, double x, double z = 0);
    /// The same for a client that is connecting already.
    void place(const testing::VirtualClient& client, uint64_t player, double x, double z);

    [[nodiscard]] uint64_t avatar_of(uint64_t player) const;
    [[nodiscard]] uint64_t named(const char* name);
    [[nodiscard]] const Simulation& simulation() const { return *simulation_; }
    /// How many more bytes the client receives in the second after the action than in a second of nothing.
    [[nodiscard]] int64_t cost_of(const testing::VirtualClient& client, Action action);

private:
    [[nodiscard]] std::shared_ptr<Simulation> make(Scene scene);
    void open_store();
    void start();

    std::map<Tick, Action> actions_;
    bool is_lossy_ = false;
    Scene scene_;
    ServerSettings settings_;
    StorageSettings storage_;
    Rules rules_{simulation_version, testing::tick_rate};
    std::unique_ptr<Plugins> plugins_;
    WorkerPool workers_{1};
    std::optional<WorldFolder> folder_;
    std::unique_ptr<WorldStore> store_;
    std::shared_ptr<Simulation> simulation_;
    std::unique_ptr<Recorder> recorder_;
    std::unique_ptr<Server> server_;
};

} // namespace lpl::test
