#pragma once

// nvcc reads this header, so it stays C++20.

#include "core/containers/scratch.hpp"
#include "core/ids.hpp"
#include "core/maths/geometry.hpp"

namespace lpl {

/// Two things that are in contact at the end of a tick, or a body that was inside a trigger during it.
struct Touch {
    /// For a contact the lower id, which is `none` for the ground and the level. For a trigger, the trigger.
    EntityId a;
    EntityId b;
    /// How fast they were closing in, before the solver stopped them.
    Fixed32 speed;
    /// The face of `a` that `b` touches: the axis, and +1 or -1.
    int8_t axis;
    int8_t sign;
    bool trigger;

    [[nodiscard]] bool before(const Touch& other) const { return a != other.a ? a < other.a : b < other.b; }
};

/// A bounded set of touches. Past the limit it keeps those with the lowest ids, whatever the order in which
/// they came.
class TouchSet {
public:
    explicit TouchSet(uint32_t limit) : limit_(limit) {}

    void add(const Touch& touch);
    /// Sorted by (a, b), each pair once.
    [[nodiscard]] std::span<const Touch> sorted();
    /// Whether any was dropped since the last clear().
    [[nodiscard]] bool overflowed() const { return overflowed_; }
    void take_from(TouchSet& other);
    void clear();

    [[nodiscard]] size_t memory_bytes() const { return touches_.memory_bytes(); }

private:
    void trim();

    Scratch<Touch> touches_;
    uint32_t limit_;
    bool overflowed_ = false;
};

} // namespace lpl
