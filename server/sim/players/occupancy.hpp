#pragma once

#include "core/containers/index_table.hpp"
#include "core/function_ref.hpp"
#include "world/world.hpp"

namespace lpl {

/// The space that dynamic bodies take up, for a batch of avatars that are being placed among them.
///
/// A query of the world scans whole chunks, so one for each of a crowd would take quadratic time. This class
/// asks the world once for each cube of space that it is asked about, and keeps the answer.
class Occupancy {
public:
    struct Occupant {
        Box box;
        uint32_t layers;
        bool is_avatar;
    };

    explicit Occupancy(const World& world);

    /// Forgets all. The avatars in `absent`, which is sorted and must stay valid, take up no space until they
    /// are added. No side of any of them is longer than `longest_side`.
    void begin(std::span<const EntityId> absent, int64_t longest_side);
    void add(const Occupant& occupant);

    /// Visits what overlaps the box and meets a body with these `layers`, in no defined order and perhaps
    /// more than once, until `visit` returns false. Touching is not overlapping.
    void for_each_in(const Box& box, uint32_t layers, FunctionRef<bool(const Occupant&)> visit);
    [[nodiscard]] bool is_taken(const Box& box, uint32_t layers);

    [[nodiscard]] size_t memory_bytes() const { return total_memory_bytes(cubes_, index_, entries_); }

private:
    struct Cube {
        uint64_t key;
        uint32_t first_entry;
    };

    struct Entry {
        Occupant occupant;
        uint32_t next;
    };

    /// Visits the cubes that the box meets, by their indices, until `visit` returns false.
    void for_each_cube(const Box& box, FunctionRef<bool(uint32_t)> visit);
    [[nodiscard]] uint32_t cube_at(WideVec3 coord);
    void list(uint32_t cube, const Occupant& occupant);

    const World& world_;
    std::span<const EntityId> absent_;
    /// A coordinate shifted down by this is a cube's. It changes the speed, never an answer.
    int shift_ = 0;
    Scratch<Cube> cubes_;
    IndexTable index_;
    Scratch<Entry> entries_;
};

} // namespace lpl
