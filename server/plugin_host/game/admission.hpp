#pragma once

#include "world/relations.hpp"

#include <atomic>
#include <optional>

namespace lpl {

class Simulation;
class World;

/// What the handlers of a phase have been promised, so that a call can be refused at once and not when its
/// command is applied.
///
/// Only handlers add promises. Handlers run on one thread before the phase's systems, so every worker of a
/// system reads the same, and no answer depends on how the rows were shared out.
class Admission {
public:
    /// Calls that were refused. Any worker may count one.
    struct Refusals {
        std::atomic<uint64_t> commands, spawns, timers, table_entries, unsuitable;
    };

    /// Whether no other entity would have the name by the time that this rename is applied.
    [[nodiscard]] bool is_free(const World& world, std::string_view name, EntityId taker) const;
    void note_rename(EntityId id, std::string_view name);
    void note_despawn(EntityId id) { pending_changes_[id].is_gone = true; }
    /// Counts a call that hides a provisional id from a group, or else from a player, and gives the total.
    uint32_t note_hiding(EntityId id, bool from_group) {
        PendingChanges& changes = pending_changes_[id];
        return ++(from_group ? changes.hidden_from_groups : changes.hidden_from_players);
    }

    /// Counts a value of text, bytes or an array that is to go from one length to another. False if it grows
    /// by more than the world has room for. What shrinks gives its room to the next phase. Not for a system.
    [[nodiscard]] bool admit_length(const Simulation& simulation, size_t before, size_t after);

    /// For a trial, which must get the answers that the real run will.
    void copy_from(const Admission& other);
    /// Adds the refusals to the simulation's counters.
    void report(Simulation& simulation) const;
    void clear();

    /// The commands that are queued, and the updates of tables that have gone straight to a mesh's other
    /// nodes.
    size_t commands = 0;
    size_t forwarded = 0;
    size_t spawns = 0;
    size_t timers = 0;
    /// The lengths of the values of text, bytes and arrays that have been written at once.
    size_t written_bytes = 0;
    Refusals refused{};

private:
    struct PendingChanges {
        EntityId id;
        bool is_gone = false;
        bool is_renamed = false;
        uint64_t name_hash = 0;
        uint32_t hidden_from_players = 0;
        uint32_t hidden_from_groups = 0;
    };

    /// The latest entity to be given a name, by the name's hash.
    struct Claim {
        EntityId id;
        EntityId entity{};
    };

    IdMap<PendingChanges> pending_changes_;
    IdMap<Claim> claims_;
    /// Measured when a value first grows in the phase.
    std::optional<uint64_t> spare_value_bytes_;
};

} // namespace lpl
