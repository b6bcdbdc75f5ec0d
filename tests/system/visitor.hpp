#pragma once

#include "replication/settings.hpp"
#include "session/virtual_client.hpp"
#include "sim/simulation.hpp"
#include "system/findings.hpp"

namespace lpl::test {

/// The reliable messages of one connection.
struct Conversation {
    uint32_t sent = 0;
    /// Of those, how many have come back.
    uint32_t answered = 0;
};

/// A player or a spectator, who plays tally and arena by chance and checks what they are sent.
class Visitor {
public:
    /// All that visitors share. It must outlive them.
    struct Venue {
        testing::VirtualNetwork& network;
        Random& random;
        Findings& findings;
        /// By tally_note::connection.
        std::vector<Conversation> conversations{};
        uint32_t tick_rate = 0;
        /// They send nothing new, and stand still.
        bool calm = false;
    };

    Visitor(Venue& venue, uint64_t player, bool spectator);
    Visitor(const Visitor&) = delete;

    /// With a new client. One that is still there falls silent, as if its program had died.
    void arrive();
    void leave();
    /// Call it once for each of the server's ticks.
    void update();

    [[nodiscard]] uint64_t player() const { return player_; }
    /// Null while they are away.
    [[nodiscard]] testing::VirtualClient* client() const { return client_.get(); }
    /// Of a connected one.
    [[nodiscard]] bool has_all_answers() const;
    /// The first way in which a connected one's view is not the world as it is now, or nothing.
    [[nodiscard]] std::string view_fault(const Simulation& simulation,
                                         const ReplicationSettings& settings) const;

private:
    [[nodiscard]] testing::Bytes token() const;
    void hear(const testing::Bytes& message);
    void play();
    void say(uint32_t kind);
    /// By a value of the field `coin.veil`.
    [[nodiscard]] bool is_veiled(int64_t veil) const;
    [[nodiscard]] bool is_hidden(const Simulation& simulation, EntityView entity) const;
    void look_for_leaks() const;
    [[nodiscard]] bool has_bytes(uint64_t id, uint32_t handle, std::span<const uint8_t> wanted) const;
    [[nodiscard]] std::string field_fault(const Simulation& simulation, EntityView entity) const;

    Venue& venue_;
    uint64_t player_;
    bool spectator_;
    std::unique_ptr<testing::VirtualClient> client_;
    std::optional<uint32_t> connection_;
    std::optional<uint32_t> last_beat_;
    WideVec3 camera_{};
    uint32_t stalled_turns_ = 0;
};

} // namespace lpl::test
