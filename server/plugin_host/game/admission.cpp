#include "plugin_host/game/admission.hpp"

#include "sim/simulation.hpp"
#include "world/hash.hpp"

#include <algorithm>

namespace lpl {
namespace {

// With a limit on one phase, a world that is far from full need not be measured.
constexpr uint64_t most_growth_in_a_phase = uint64_t{256} << 20;

// The answer follows from the state alone. The pool's history decides only how it is found.
uint64_t spare_value_bytes(const Simulation& simulation) {
    const World& world = simulation.world();
    const Tables& tables = simulation.state().tables;
    const uint64_t limit = simulation.settings().game.max_value_bytes;
    const uint64_t places =
        uint64_t{world.entity_count()} * world.schema().blob_column_count() + tables.size();
    if (places * world.blobs().longest_bytes() + most_growth_in_a_phase <= limit) {
        return most_growth_in_a_phase;
    }
    return std::min(limit - std::min(limit, world.value_bytes() + tables.value_bytes()),
                    most_growth_in_a_phase);
}

} // namespace

bool Admission::is_free(const World& world, std::string_view name, EntityId taker) const {
    const uint64_t hash = hash_text(name);
    const Claim* claim = claims_.find(EntityId{hash});
    EntityId holder = claim != nullptr ? claim->entity : world.relations().named(name);
    if (name.empty() || holder == EntityId::none || holder == taker) {
        return true;
    }
    // A command on a ghost waits for the end of the tick, so the name is not given up in time.
    if (world.is_ghost(holder) && !world.is_ghost(taker)) {
        return false;
    }
    if (const PendingChanges* changes = pending_changes_.find(holder);
        changes != nullptr && changes->is_renamed && changes->name_hash != hash) {
        return true;
    }
    for (;;) {
        if (const PendingChanges* changes = pending_changes_.find(holder);
            changes != nullptr && changes->is_gone) {
            return true;
        }
        // A despawn takes the children along, but for avatars.
        const Attachment* link = world.relations().attachment_of(holder);
        if (link == nullptr || (world.find(holder)[column::traits] & trait::character) != 0) {
            return false;
        }
        holder = link->parent;
    }
}

void Admission::note_rename(EntityId id, std::string_view name) {
    PendingChanges& changes = pending_changes_[id];
    changes.is_renamed = true;
    changes.name_hash = hash_text(name);
    claims_[EntityId{changes.name_hash}].entity = id;
}

bool Admission::admit_length(const Simulation& simulation, size_t before, size_t after) {
    if (after <= before) {
        return true;
    }
    if (!spare_value_bytes_) {
        spare_value_bytes_ = spare_value_bytes(simulation);
    }
    if (after - before > *spare_value_bytes_) {
        return false;
    }
    *spare_value_bytes_ -= after - before;
    return true;
}

void Admission::copy_from(const Admission& other) {
    clear();
    commands = other.commands;
    forwarded = other.forwarded;
    spawns = other.spawns;
    timers = other.timers;
    written_bytes = other.written_bytes;
    spare_value_bytes_ = other.spare_value_bytes_;
    for (const PendingChanges& changes : other.pending_changes_.all()) {
        pending_changes_[changes.id] = changes;
    }
    for (const Claim& claim : other.claims_.all()) {
        claims_[claim.id] = claim;
    }
}

void Admission::report(Simulation& simulation) const {
    simulation.world().count_refused(0, refused.commands, refused.spawns, refused.unsuitable);
    simulation.timers().count_refused(refused.timers);
    simulation.tables().count_refused(refused.table_entries);
}

void Admission::clear() {
    commands = 0;
    forwarded = 0;
    spawns = 0;
    timers = 0;
    written_bytes = 0;
    spare_value_bytes_.reset();
    for (std::atomic<uint64_t>* count :
         {&refused.commands, &refused.spawns, &refused.timers, &refused.table_entries, &refused.unsuitable}) {
        *count = 0;
    }
    if (!pending_changes_.all().empty()) {
        pending_changes_.clear();
        claims_.clear();
    }
}

} // namespace lpl
