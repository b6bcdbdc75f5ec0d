#pragma once

#include "world/body.hpp"
#include "world/ordered_queue.hpp"
#include "world/relations.hpp"

#include <cstring>
#include <variant>

namespace lpl {

/// What a command can do. Each edit that changes how a body moves also wakes the body.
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
/// In N, for the next step only. Forces add up.
struct Force {
    WideVec3 force;
};
/// Holds the body's velocity along the ground at this, until Coast.
struct Drive {
    Fixed32 x;
    Fixed32 z;
};
struct Coast {};
/// SetDamping and SetGravityScale take the values that BodyDef does. A character's controller has its own
/// rules, so it refuses them.
struct SetDamping {
    Fixed32 damping;
};
struct SetGravityScale {
    Fixed32 scale;
};
/// Adds to the velocity. For `ticks`, a body that a player steers then ignores its input.
struct KnockBack {
    Vec3 velocity;
    uint32_t ticks;
};
/// Sets column::control_partner.
struct SetControlPartner {
    EntityId partner;
};
struct SetLayers {
    uint16_t layers = 1;
    uint16_t collides_with = all_layers;
};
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
                          edit::Impulse, edit::Force, edit::Drive, edit::Coast, edit::SetLayers, edit::Rename,
                          edit::Attach, edit::Detach, edit::SetValue, edit::SetDamping, edit::SetGravityScale,
                          edit::KnockBack, edit::SetControlPartner>;

/// An edit of one entity, waiting for the next flush. A spawn has no target.
struct Command {
    Issuer issuer;
    uint64_t sequence = 0;
    EntityId target = EntityId::none;
    Edit edit;
};

/// One worker's commands for the next flush.
class CommandQueue : public OrderedQueue<Command> {
public:
    using OrderedQueue::OrderedQueue;

    void push(Issuer issuer, EntityId target, const Edit& edit) {
        OrderedQueue::push({issuer, 0, target, edit});
    }
    void spawn(Issuer issuer, const BodyDef& body) { push(issuer, EntityId::none, edit::Spawn{body}); }
};

} // namespace lpl
