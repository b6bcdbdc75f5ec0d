#pragma once

#include "sim/state/hasher.hpp"
#include "sim/state/saved_state.hpp"

#include <string_view>
#include <type_traits>

namespace lpl {

struct SimulationState;

/// Whose a piece of state is, when a world is spread over several simulations.
enum class StateScope : uint8_t {
    global,     ///< Every simulation has all of it.
    per_entity, ///< Each simulation has what concerns its own entities.
    mixed,      ///< Per entity, but every simulation has what concerns the world itself.
};

template <class Signature>
class PieceFunction;

/// A lambda without captures. In a piece that has several sections, it may take one more parameter: the index
/// of the section within the piece.
template <class R, class... Args>
class PieceFunction<R(Args...)> {
public:
    constexpr PieceFunction() = default;
    template <class Lambda>
        requires std::is_empty_v<Lambda>
    constexpr PieceFunction(Lambda /*lambda*/) : call_(&call<Lambda>), is_set_(true) {}

    [[nodiscard]] constexpr bool is_set() const { return is_set_; }
    R operator()(Args... args, size_t part) const { return call_(part, args...); }
    R operator()(Args... args) const { return call_(0, args...); }

private:
    template <class Lambda>
    static R call([[maybe_unused]] size_t part, Args... args) {
        if constexpr (std::is_invocable_v<Lambda, Args..., size_t>) {
            return Lambda{}(args..., part);
        } else {
            return Lambda{}(args...);
        }
    }

    R (*call_)(size_t, Args...) = nullptr;
    /// With its sanitizers on, GCC cannot compare `call_` with null at compile time.
    bool is_set_ = false;
};

/// One row of the table in state/table.cpp: all that rollback, checkpoints, the hash and the mesh need to
/// know about one piece of state.
struct StatePiece {
    /// Stores hold this number, so it never changes.
    Section section;
    /// A large piece is cut into several sections in a row, so that a small change saves only one of them.
    size_t section_count = 1;
    /// For a report of where two states differ.
    std::string_view name;
    StateScope scope;

    PieceFunction<void(const SimulationState&, ByteWriter&)> save{};
    /// Reads what `save` wrote, or no bytes for a world that is older than the piece. The bytes may be
    /// damaged. The entities and the earlier rows have been restored.
    PieceFunction<void(SimulationState&, ByteReader&)> restore{};
    /// Covers all that `save` writes, for all of the piece's sections at once.
    PieceFunction<void(const SimulationState&, StateHasher&)> hash{};
    /// Optional: a cheap number that differs whenever the section does. Without one, rollback and each
    /// checkpoint save the section anew.
    PieceFunction<uint64_t(const SimulationState&)> stamp{};

    // The rest is for a piece whose scope is not global.

    /// Writes what `save` would if the simulation held no entity.
    PieceFunction<void(const SimulationState&, ByteWriter&)> save_without_entities{};
    /// Writes and forgets the part of some entities, whose ids rise, because another simulation takes them
    /// over. A piece that the new owner can do without, or gets with the rows, has neither this nor the next.
    PieceFunction<void(SimulationState&, std::span<const EntityId>, ByteWriter&)> give_up{};
    /// Adds what `give_up` or `save` wrote.
    PieceFunction<void(SimulationState&, ByteReader&)> take_over{};

    [[nodiscard]] constexpr bool is_complete() const {
        return save.is_set() && restore.is_set() && hash.is_set() &&
               save_without_entities.is_set() == (scope != StateScope::global) &&
               give_up.is_set() == take_over.is_set();
    }
};

} // namespace lpl
