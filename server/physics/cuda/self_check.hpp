#pragma once

#include "core/error.hpp"
#include "jobs/worker_pool.hpp"
#include "physics/cuda/device.hpp"

namespace lpl::gpu {

/// Steps a small world with every kind of body on the device and on the CPU, through both modes of transfer,
/// and fails at the first tick on which they differ.
[[nodiscard]] Result<> self_check(std::unique_ptr<Device> device, const StepParams& params,
                                  uint32_t tick_rate_hz, WorkerPool& pool);

} // namespace lpl::gpu
