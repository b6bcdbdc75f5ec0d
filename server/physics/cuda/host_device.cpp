// Built with exceptions, which Thrust's headers need.

#include "core/host/clock.hpp"
#include "jobs/worker_pool.hpp"
#include "physics/cuda/device.hpp"
#include "physics/cuda/kernels.hpp"

#define THRUST_DEVICE_SYSTEM THRUST_DEVICE_SYSTEM_CPP
#include <thrust/execution_policy.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include <cstring>
#include <functional>
#include <map>
#include <numeric>
#include <vector>

#ifdef LPL_ASAN
#include <sanitizer/asan_interface.h>
#endif

namespace lpl::gpu {
namespace {

/// Runs the GPU's pipeline on the worker pool. This device is as unhelpful as a GPU may be, so that what
/// works here relies on nothing that a GPU does not give: new memory holds rubbish, nothing is done until the
/// host waits, and threads run in any order and at once. Under AddressSanitizer the host cannot touch its
/// memory either.
class HostDevice final : public Device {
public:
    explicit HostDevice(WorkerPool& pool) : pool_(pool) {}

    [[nodiscard]] std::string name() const override { return "the host"; }
    [[nodiscard]] const std::string& fault() const override { return fault_; }

    void* allocate(Memory memory, size_t bytes) override {
        void* const block = fault_.empty() ? ::operator new(bytes, alignment, std::nothrow) : nullptr;
        if (block == nullptr) {
            fault_ = "allocating memory: out of memory";
            return nullptr;
        }
        std::memset(block, 0xa5, bytes);
        if (memory == Memory::device) {
            device_blocks_.emplace(block, bytes);
            guard_memory(true);
        }
        return block;
    }

    void release(Memory, void* block) override {
        synchronize();
        device_blocks_.erase(block);
        ::operator delete(block, alignment);
    }

    void copy(void* to, const void* from, size_t bytes) override {
        queue_.emplace_back(
            [=] { std::copy_n(static_cast<const char*>(from), bytes, static_cast<char*>(to)); });
    }

    void fill(void* to, uint8_t byte, size_t bytes) override {
        queue_.emplace_back([=] { std::fill_n(static_cast<uint8_t*>(to), bytes, byte); });
    }

    void launch(Kernel kernel, const Workspace& work, uint32_t threads) override {
        queue_.emplace_back([=, this] { run(kernel, work, busy_threads(kernel, work, threads)); });
    }

    void sort_by_key(uint32_t* keys, uint32_t* values, uint32_t count) override {
        queue_.emplace_back([=] { thrust::sort_by_key(thrust::host, keys, keys + count, values); });
    }

    void exclusive_scan(const uint32_t* values, uint32_t* sums, uint32_t count) override {
        queue_.emplace_back([=] { thrust::exclusive_scan(thrust::host, values, values + count, sums); });
    }

    void mark(uint32_t index) override {
        queue_.emplace_back([=, this] { marks_ns_.at(index) = stopwatch_ns(); });
    }

    void synchronize() override {
        guard_memory(false);
        try {
            for (size_t index = 0; index < queue_.size() && fault_.empty(); ++index) {
                queue_[index]();
            }
        } catch (const std::exception& error) {
            fault_ = error.what();
        }
        queue_.clear();
        guard_memory(true);
    }

    uint64_t elapsed_ns(uint32_t from_mark) override {
        return marks_ns_.at(from_mark + 1) - marks_ns_.at(from_mark);
    }

private:
    static constexpr std::align_val_t alignment{256};
    static constexpr uint32_t threads_per_job = 64;

    void run(Kernel kernel, const Workspace& work, uint32_t threads) {
        order_.resize(threads);
        std::iota(order_.begin(), order_.end(), 0);
        for (uint32_t count = threads; count > 1; --count) {
            std::swap(order_[count - 1], order_[random_.below(count)]);
        }
        pool_.parallel_for((threads + threads_per_job - 1) / threads_per_job, [&](size_t job, unsigned) {
            const size_t end = std::min<size_t>(threads, (job + 1) * threads_per_job);
            for (size_t place = job * threads_per_job; place < end; ++place) {
                run_thread(kernel, work, order_[place]);
            }
        });
    }

    void guard_memory([[maybe_unused]] bool guarded) const {
#ifdef LPL_ASAN
        for (const auto& [block, bytes] : device_blocks_) {
            (guarded ? __asan_poison_memory_region : __asan_unpoison_memory_region)(block, bytes);
        }
#endif
    }

    WorkerPool& pool_;
    std::string fault_;
    std::map<void*, size_t> device_blocks_;
    std::vector<std::function<void()>> queue_;
    std::vector<uint32_t> order_;
    Random random_{1};
    std::array<uint64_t, mark_count> marks_ns_{};
};

} // namespace

std::unique_ptr<Device> open_host_device(WorkerPool& pool) {
    return std::make_unique<HostDevice>(pool);
}

#ifndef LPL_WITH_CUDA
std::unique_ptr<Device> open_cuda_device(WorkerPool&) {
    return nullptr;
}
#endif

} // namespace lpl::gpu
