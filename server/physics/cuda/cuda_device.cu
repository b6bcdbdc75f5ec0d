// Built with exceptions: Thrust reports by throwing.

#include "physics/cuda/device.hpp"
#include "physics/cuda/kernels.hpp"

#include <cuda_runtime.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/system/cuda/execution_policy.h>

#include <array>
#include <utility>

namespace lpl::gpu {
namespace {

constexpr uint32_t block_threads = 128;

template <Kernel kernel>
__global__ void __launch_bounds__(block_threads)
    run_kernel(const __grid_constant__ Workspace work, uint32_t launched) {
    const uint32_t count = busy_threads(kernel, work, launched);
    for (uint32_t index = blockIdx.x * block_threads + threadIdx.x; index < count;
         index += gridDim.x * block_threads) {
        run_thread(kernel, work, index);
    }
}

template <int... kernels>
const void* entry_point(Kernel kernel, std::integer_sequence<int, kernels...>) {
    const void* const all[] = {reinterpret_cast<const void*>(&run_kernel<static_cast<Kernel>(kernels)>)...};
    return all[static_cast<int>(kernel)];
}

const void* entry_point(Kernel kernel) {
    return entry_point(kernel, std::make_integer_sequence<int, kernel_count>{});
}

/// Keeps Thrust's working memory from call to call, since getting and freeing it would each wait for the GPU.
/// All calls share one queue, so a block can be lent again as soon as a call has returned it.
class ThrustMemory {
public:
    using value_type = char;

    ThrustMemory() = default;
    ThrustMemory(const ThrustMemory&) = delete;
    ThrustMemory& operator=(const ThrustMemory&) = delete;
    ~ThrustMemory() {
        for (const Block& block : blocks_) {
            cudaFree(block.data);
        }
    }

    char* allocate(std::ptrdiff_t count) {
        const auto bytes = static_cast<size_t>(count);
        for (Block& block : blocks_) {
            if (block.lent) {
                continue;
            }
            if (block.data == nullptr || block.bytes < bytes) {
                // Queued work may still be using it.
                cudaDeviceSynchronize();
                cudaFree(std::exchange(block.data, nullptr));
                block.bytes = bytes + bytes / 4 + 256;
                if (const cudaError_t error = cudaMalloc(&block.data, block.bytes); error != cudaSuccess) {
                    throw std::runtime_error(cudaGetErrorString(error));
                }
            }
            block.lent = true;
            return block.data;
        }
        throw std::runtime_error("it asked for too many blocks of memory at once");
    }

    void deallocate(char* data, size_t) {
        for (Block& block : blocks_) {
            block.lent = block.lent && block.data != data;
        }
    }

private:
    struct Block {
        char* data = nullptr;
        size_t bytes = 0;
        bool lent = false;
    };

    std::array<Block, 4> blocks_;
};

class CudaDevice final : public Device {
public:
    CudaDevice() {
        cudaDeviceProp properties{};
        if (!check("looking for a GPU", cudaGetDeviceProperties(&properties, 0))) {
            return;
        }
        name_ = properties.name;
        most_blocks_ = static_cast<uint32_t>(properties.multiProcessorCount) * 64;
        if (properties.unifiedAddressing == 0 || properties.canMapHostMemory == 0) {
            fault_ = name_ + " cannot map the host's memory";
            return;
        }
        // Loads each kernel now, so that a GPU which the build has no code for is refused here.
        for (int kernel = 0; kernel < kernel_count && ok(); ++kernel) {
            cudaFuncAttributes attributes{};
            check("loading the kernels",
                  cudaFuncGetAttributes(&attributes, entry_point(static_cast<Kernel>(kernel))));
        }
        check("making a stream", cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
        for (cudaEvent_t& event : marks_) {
            check("making an event", cudaEventCreate(&event));
        }
    }

    ~CudaDevice() override {
        for (cudaEvent_t event : marks_) {
            if (event != nullptr) {
                cudaEventDestroy(event);
            }
        }
        if (stream_ != nullptr) {
            cudaStreamSynchronize(stream_);
            cudaStreamDestroy(stream_);
        }
    }

    std::string name() const override { return name_; }
    const std::string& fault() const override { return fault_; }

    void* allocate(Memory memory, size_t bytes) override {
        void* block = nullptr;
        const bool made =
            ok() && (memory == Memory::device
                         ? check("allocating GPU memory", cudaMalloc(&block, bytes))
                         : check("pinning memory", cudaHostAlloc(&block, bytes, cudaHostAllocMapped)));
        return made ? block : nullptr;
    }

    void release(Memory memory, void* block) override {
        check("waiting for the GPU", cudaStreamSynchronize(stream_));
        check("freeing memory", memory == Memory::device ? cudaFree(block) : cudaFreeHost(block));
    }

    void copy(void* to, const void* from, size_t bytes) override {
        if (ok() && bytes != 0) {
            check("copying", cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_));
        }
    }

    void fill(void* to, uint8_t byte, size_t bytes) override {
        if (ok() && bytes != 0) {
            check("filling memory", cudaMemsetAsync(to, byte, bytes, stream_));
        }
    }

    void launch(Kernel kernel, const Workspace& work, uint32_t threads) override {
        if (ok() && threads != 0) {
            const uint32_t blocks = std::min((threads - 1) / block_threads + 1, most_blocks_);
            void* arguments[] = {const_cast<Workspace*>(&work), &threads};
            check("launching a kernel",
                  cudaLaunchKernel(entry_point(kernel), blocks, block_threads, arguments, 0, stream_));
        }
    }

    void sort_by_key(uint32_t* keys, uint32_t* values, uint32_t count) override {
        with_thrust("sorting", [&](auto policy) { thrust::sort_by_key(policy, keys, keys + count, values); });
    }

    void exclusive_scan(const uint32_t* values, uint32_t* sums, uint32_t count) override {
        with_thrust("summing",
                    [&](auto policy) { thrust::exclusive_scan(policy, values, values + count, sums); });
    }

    void mark(uint32_t index) override {
        if (ok()) {
            check("recording an event", cudaEventRecord(marks_.at(index), stream_));
        }
    }

    void synchronize() override {
        if (ok()) {
            check("waiting for the GPU", cudaStreamSynchronize(stream_));
        }
    }

    uint64_t elapsed_ns(uint32_t from_mark) override {
        float ms = 0;
        if (ok()) {
            check("reading an event",
                  cudaEventElapsedTime(&ms, marks_.at(from_mark), marks_.at(from_mark + 1)));
        }
        return static_cast<uint64_t>(ms * 1e6);
    }

private:
    [[nodiscard]] bool ok() const { return fault_.empty(); }

    bool check(const char* doing, cudaError_t error) {
        if (error != cudaSuccess) {
            // Where there is no driver at all, the runtime's message says that the driver is too old.
            int driver = 0;
            const bool has_driver = cudaDriverGetVersion(&driver) == cudaSuccess && driver != 0;
            note_fault(doing, has_driver ? cudaGetErrorString(error) : "this host has no NVIDIA driver");
        }
        return error == cudaSuccess;
    }

    void note_fault(const char* doing, const char* why) {
        if (ok()) {
            fault_ = std::string(doing) + ": " + why;
        }
        // Thrust would take an error that is left here for one of its own, on another Device.
        cudaGetLastError();
    }

    template <class Algorithm>
    void with_thrust(const char* doing, Algorithm algorithm) {
        try {
            if (ok()) {
                algorithm(thrust::cuda::par_nosync(thrust_memory_).on(stream_));
            }
        } catch (const std::exception& error) {
            note_fault(doing, error.what());
        }
    }

    std::string name_;
    std::string fault_;
    uint32_t most_blocks_ = 1;
    cudaStream_t stream_ = nullptr;
    std::array<cudaEvent_t, mark_count> marks_{};
    ThrustMemory thrust_memory_;
};

} // namespace

std::unique_ptr<Device> open_cuda_device(WorkerPool&) {
    return std::make_unique<CudaDevice>();
}

} // namespace lpl::gpu
