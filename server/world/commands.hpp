#pragma once

#include "core/scratch.hpp"
#include "jobs/scheduler.hpp"
#include "world/body.hpp"
#include "world/relations.hpp"

#include <cstring>
#include <variant>

namespace lpl {

/// What a command can do. Each one that changes how a body moves also wakes it.
namespace edit {

struct Spawn {
    BodyDef body;
};
/// Takes the children along, except characters, which are detached.
struct Despawn {};
struct Teleport {
    WideVec3 position;
};
struct Resize {
    Vec3 half_size;
};
struct SetVelocity {
    Vec3 velocity;
};
/// In N s.
struct Impulse {
    WideVec3 impulse;
};
/// In N, for the next step only. Forces add up. Outside the active tier they do nothing.
struct Force {
    WideVec3 force;
};
/// Holds the body's velocity along the ground at this, until Coast.
struct Drive {
    Fixed32 x;
    Fixed32 z;
};
struct Coast {};
struct SetLayers {
    uint16_t layers = 1;
    uint16_t collides_with = all_layers;
};
struct Wake {};
/// A name is unique in the world.
struct Rename {
    Name name;
};
/// The child then keeps its place beside the parent, and has its velocity. A dynamic child collides with
/// nothing; a kinematic one stays solid, or a trigger. A static body cannot be a child.
struct Attach {
    Attachment attachment;
};
struct Detach {};
/// Sets rotation, health or a declared column. The columns that physics reads have their own edits.
struct SetValue {
    template <class T>
    SetValue(Column<T> column, const T& value) : place(column) {
        std::memcpy(bytes, &value, sizeof value);
    }

    ColumnPlace place;
    std::byte bytes[8] = {};
};

} // namespace edit

using Edit = std::variant<edit::Spawn, edit::Despawn, edit::Teleport, edit::Resize, edit::SetVelocity,
                          edit::Impulse, edit::Force, edit::Drive, edit::Coast, edit::SetLayers, edit::Wake,
                          edit::Rename, edit::Attach, edit::Detach, edit::SetValue>;

/// On whose behalf a command is given: a system, and the entity or player that it is working on. All of one
/// issuer's commands in a tick must come from one job, which makes their order the same on any thread count.
struct Issuer {
    SystemId system{};
    uint64_t id = 0;

    friend constexpr auto operator<=>(const Issuer&, const Issuer&) = default;
};

struct Command {
    Issuer issuer;
    uint64_t sequence = 0;
    EntityId target = EntityId::none;
    Edit edit;
};

/// One worker's commands. Past the limit it drops those that come last in the order of application, so
/// which are refused does not depend on how the work was shared out.
class CommandQueue {
public:
    explicit CommandQueue(uint32_t limit) : limit_(limit) {}

    void push(Issuer issuer, EntityId target, const Edit& edit);
    void spawn(Issuer issuer, const BodyDef& body) { push(issuer, EntityId::none, edit::Spawn{body}); }

    /// Moves another queue's commands into this one.
    void take_from(CommandQueue& other);
    /// At most the limit, in (system, issuer, sequence) order.
    [[nodiscard]] std::span<const Command> sorted();
    /// Empties the queue, and returns how many commands it had to drop.
    uint64_t clear();

    [[nodiscard]] size_t memory_bytes() const { return commands_.memory_bytes(); }

private:
    void trim_above(size_t count);

    Scratch<Command> commands_;
    uint32_t limit_;
    uint64_t pushed_ = 0;
};

} // namespace lpl
