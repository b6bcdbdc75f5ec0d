#pragma once

#include "physics/cpu/cpu_backend.hpp"
#include "physics/cuda/pipeline.hpp"

namespace lpl {

/// Steps the world on a device, and on the CPU while the world is too small or once the device has failed.
///
/// The world on the host is always whole, and nothing in it changes until the device has finished a step. So
/// after any failure the CPU can simply do that step.
class CudaBackend final : public CpuBackend {
public:
    CudaBackend(World& world, const StepParams& params, uint32_t max_touches, BackendKind kind,
                std::unique_ptr<gpu::Device> device, const GpuSettings& settings);

    [[nodiscard]] size_t memory_bytes() const override;

private:
    void advance() override;
    [[nodiscard]] Result<> advance_on_device(uint32_t awake_count);
    void upload_changes();
    void upload(std::span<const uint32_t> slots);
    void note_role(uint32_t slot, gpu::Role role);
    void store(const gpu::StepOutput& output);

    const BackendKind kind_;
    const GpuSettings settings_;
    /// Null once the device has failed.
    std::unique_ptr<gpu::Pipeline> pipeline_;
    Changes& changes_;
    /// The CPU has stepped the world since the device last did.
    bool stale_ = false;
    /// By slot, as the device has them.
    std::vector<gpu::Role> roles_;
    /// By role.
    std::array<gpu::Census, 4> census_{};
    Scratch<uint32_t> changed_slots_;
};

} // namespace lpl
