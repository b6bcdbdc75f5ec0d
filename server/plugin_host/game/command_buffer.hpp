#pragma once

#include "plugin_host/game/admission.hpp"
#include "plugin_host/game/effect_buffer.hpp"
#include "plugin_host/setup/declarations.hpp"
#include "sim/game/tables.hpp"

namespace lpl {

class Simulation;

/// What a plugin can ask for beyond the world's own edits. None has padding, so that its bytes can be
/// compared.
namespace plugin_edit {

struct Attach {
    EntityId parent;
    Vec3 offset;
    uint32_t turns;
};
struct SetComponent {
    lpl_component_id component;
    uint32_t present;
};
struct SetField {
    lpl_field_id field;
    uint32_t adds;
    int64_t value;
};
/// A piece of the bytes of the next SetBytes or UpdateBytes.
struct Part {
    static constexpr size_t capacity = 64;

    uint32_t offset;
    uint32_t count;
    std::array<uint8_t, capacity> bytes;
};
struct SetBytes {
    /// The offset that replaces the whole value. Any other writes over a part of an array.
    static constexpr uint32_t whole = UINT32_MAX;

    lpl_field_id field;
    uint32_t offset;
    uint32_t byte_count;
};
struct UpdateBytes {
    lpl_table_id table;
    uint32_t byte_count;
    uint64_t key;
};
struct ShareTable {
    lpl_table_id table;
    uint32_t padding;
    uint64_t group;
};
enum class SightRule : uint32_t {
    member_of,
    hidden_from_player,
    hidden_from_group,
    shown_only_to,
    view_distance,
    priority,
    view_radius,
};
struct SetSight {
    SightRule rule;
    /// For a rule that is a list: whether `value` is added to it, or removed.
    uint32_t present;
    /// A group, a player, or the raw value of a Fixed32.
    uint64_t value;
};
struct Share {
    lpl_component_id component;
    uint32_t padding;
    uint64_t group;
};
struct SetMovementRules {
    lpl_character_rules rules;
};
struct SetMovementField {
    uint32_t index;
    int32_t value;
};
/// With 0 ticks it stops the timer.
struct SetTimer {
    lpl_timer_id timer;
    uint32_t ticks;
    int64_t value;
};
struct UpdateTable {
    lpl_table_id table;
    uint32_t how;
    uint64_t key;
    int64_t value;
};

} // namespace plugin_edit

using Request =
    std::variant<edit::Spawn, edit::Despawn, edit::Teleport, edit::Resize, edit::SetVelocity, edit::Impulse,
                 edit::Force, edit::Drive, edit::Coast, edit::SetDamping, edit::SetGravityScale,
                 edit::SetLayers, edit::Rename, edit::Detach, plugin_edit::Attach, plugin_edit::SetComponent,
                 plugin_edit::SetField, plugin_edit::SetTimer, plugin_edit::UpdateTable, plugin_edit::Part,
                 plugin_edit::SetBytes, plugin_edit::UpdateBytes, plugin_edit::ShareTable,
                 plugin_edit::SetSight, plugin_edit::Share, edit::KnockBack, edit::SetControlPartner,
                 plugin_edit::SetMovementRules, plugin_edit::SetMovementField, edit::PredictedBy>;

/// An entity's id is not known until the flush that spawns it, so until then a number with this bit serves as
/// its provisional id. That number depends on the worker, and so must never reach the state.
inline constexpr uint64_t provisional_id_bit = uint64_t{1} << 63;

constexpr bool is_provisional(EntityId id) {
    return (static_cast<uint64_t>(id) & provisional_id_bit) != 0;
}

/// A column's bytes before a write, so that a trial run can be taken back.
struct Overwritten {
    std::byte* at;
    uint64_t bytes;
    uint8_t byte_count;
};

/// For a built-in column outside the dense group. A game may repeat a rule in every tick, so a write that
/// changes nothing must cost clients and the store nothing, and give the chunk no columns.
template <class T>
void write_built_in(World& world, EntityRow entity, Column<T> place, T value, Scratch<Overwritten>* undo) {
    const T former = entity.value(place);
    if (former == value) {
        return;
    }
    world.add_group(*entity.chunk, place.group);
    if (undo != nullptr) {
        Overwritten old{reinterpret_cast<std::byte*>(&entity[place]), 0, place.bytes};
        std::memcpy(&old.bytes, &former, sizeof former);
        undo->push_back(old);
    }
    entity[place] = value;
    const unsigned worker = world.pool().current_worker();
    world.mark_written(worker, entity[column::slot]);
    world.mark_changed(worker, *entity.chunk);
}

/// Both need the world to themselves. With `undo`, they note what they overwrite.
void set_component(World& world, const Declarations& declarations, EntityRow entity,
                   plugin_edit::SetComponent change, Scratch<Overwritten>* undo);
/// False if the entity lacks the field's component.
bool set_field(World& world, const Declarations& declarations, EntityRow entity, plugin_edit::SetField change,
               Scratch<Overwritten>* undo);

/// Applies one request. False if its target is gone, or lacks what the request changes. An edit of the world
/// waits for a flush.
bool carry_out(Simulation& simulation, const Declarations& declarations, SystemId self, EntityId target,
               const Request& request);

/// The commands and effects that plugins have given in a phase. The system of an issuer is here the rank of
/// the plugin's routine.
class CommandBuffer {
public:
    /// A trial gets other provisional ids, so that one which leaks into the state shows.
    CommandBuffer(unsigned workers, uint32_t max_commands, size_t max_effect_bytes, bool for_trials);

    [[nodiscard]] Admission& admission() { return admission_; }
    /// Whether a call that begins now may give commands. So that an actor's stay together, a handler's call
    /// that has begun may go on to twice the limit.
    [[nodiscard]] bool has_room(size_t limits = 1) const {
        return admission_.commands + admission_.forwarded < limits * max_commands_;
    }
    /// Whether that many commands fit, all together.
    [[nodiscard]] bool has_room_for(size_t count, size_t limits) const {
        return admission_.commands + admission_.forwarded + count <= limits * max_commands_;
    }

    /// The provisional ids that a worker has given out lie below this, in rising order.
    [[nodiscard]] EntityId next_provisional_id(unsigned worker) const {
        return EntityId{workers_[worker].next_provisional_id};
    }
    EntityId spawn(unsigned worker, Issuer issuer, const BodyDef& body);
    void push(unsigned worker, Issuer issuer, EntityId target, const Request& request) {
        workers_[worker].commands.push({issuer, 0, target, request});
    }
    /// False if it is a reliable message or a kick, and its routine has used up its allowance. The game may
    /// act on that answer, so it depends on neither the worker nor the disk.
    [[nodiscard]] bool push(unsigned worker, Issuer issuer, bool is_system, const Effect& effect,
                            std::span<const uint8_t> bytes) {
        return effects_.push(worker, issuer, is_system, effect, bytes);
    }

    /// Applies the commands, flushes the world and hands the effects to the simulation, all for the system
    /// `self`.
    void apply(Simulation& simulation, const Declarations& declarations, SystemId self);
    void clear();
    /// carry_out(), and if that replaces a table's bytes, the next apply() frees the old ones. A handler may
    /// point at them until then.
    bool execute(Simulation& simulation, const Declarations& declarations, SystemId self, EntityId target,
                 const Request& request);

    /// A digest of what one routine has given, whichever workers ran it. Nothing if a limit has cut any off.
    [[nodiscard]] std::optional<uint64_t> digest(const Declarations& declarations, SystemId rank);

private:
    struct BufferedCommand {
        Issuer issuer;
        uint64_t sequence;
        /// For a spawn, the new entity's provisional id.
        EntityId target;
        Request request;
    };

    struct alignas(64) Worker {
        OrderedQueue<BufferedCommand> commands;
        uint64_t next_provisional_id;
    };

    struct Resolved {
        EntityId provisional_id;
        EntityId id;
    };

    /// Moves all commands into the first worker's queues.
    Worker& gather();
    void spawn_all(Simulation& simulation, std::span<const BufferedCommand> buffered, SystemId self);
    /// The command with each provisional id replaced by the real one, or by `none` if its spawn was refused.
    [[nodiscard]] BufferedCommand resolve(BufferedCommand command, const Declarations& declarations) const;

    std::vector<Worker> workers_;
    EffectBuffer effects_;
    Admission admission_;
    size_t max_commands_;
    /// Sorted by provisional id.
    Scratch<Resolved> resolved_;
    Scratch<BlobId> replaced_bytes_;
};

} // namespace lpl
