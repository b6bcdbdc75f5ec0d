#pragma once

#include "physics/backend.hpp"
#include "physics/pair_tree.hpp"

namespace lpl {

/// The reference that the fast back ends are checked against. It knows nothing of chunk borders, islands,
/// threads or SIMD: it finds the pairs of the whole world with one sort, and solves them as one set.
class ScalarBackend final : public PhysicsBackend {
public:
    ScalarBackend(World& world, const StepParams& params, uint32_t max_touches)
        : PhysicsBackend(world, params, max_touches) {
        status_.running = BackendKind::scalar;
    }

    [[nodiscard]] size_t memory_bytes() const override;

private:
    using SweptBody = PairTree::Entry;

    void advance() override;
    [[nodiscard]] bool sweep();

    Scratch<EntityRow> entities_;
    Scratch<SweptBody> swept_bodies_;
    PairTree tree_;
    PairList pairs_;
};

} // namespace lpl
