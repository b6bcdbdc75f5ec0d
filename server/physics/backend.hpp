#pragma once

#include "physics/solver.hpp"

#include <memory>
#include <optional>

namespace lpl {

enum class BackendKind : uint8_t {
    cpu,    ///< SIMD, on the worker pool.
    scalar, ///< The plain reference, on one thread.
};

/// As spelled in `physics.backend`, in the order of BackendKind.
inline constexpr std::array<std::string_view, 2> backend_names = {"cpu", "scalar"};

/// The SIMD instruction set that the `cpu` back end runs on here.
[[nodiscard]] std::string_view simd_target_name();

/// Moves the active and kinematic rows through one tick: it reads the current buffers and writes the next.
/// Every back end gives the same bits.
class PhysicsBackend {
public:
    [[nodiscard]] static Result<std::unique_ptr<PhysicsBackend>>
    create(BackendKind kind, World& world, const PhysicsSettings& settings, uint32_t max_touches);
    virtual ~PhysicsBackend() = default;

    void step();

    [[nodiscard]] const StepParams& params() const { return params_; }
    /// These describe the latest step.
    [[nodiscard]] const StepCounts& counts() const { return counts_; }
    [[nodiscard]] TouchSet& touches() { return solvers_.front().touches(); }

    [[nodiscard]] virtual size_t memory_bytes() const;

protected:
    PhysicsBackend(World& world, const StepParams& params, uint32_t max_touches);

    virtual void advance() = 0;
    /// The part of a chunk's step that no contact affects: moves its kinematic rows, and clears its forces.
    void advance_unsolved(Chunk& chunk, unsigned worker);
    [[nodiscard]] Solver& solver(unsigned worker) { return solvers_[worker]; }

    World& world_;
    const StepParams params_;

private:
    std::vector<Solver> solvers_;
    StepCounts counts_;
};

} // namespace lpl
