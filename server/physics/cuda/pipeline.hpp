#pragma once

#include "core/error.hpp"
#include "level/level.hpp"
#include "physics/backend_status.hpp"
#include "physics/cuda/buffer.hpp"

#include <span>

namespace lpl::gpu {

/// How many slots have one role.
struct Census {
    uint32_t count = 0;
    /// Since the last step: whether a slot has taken or left the role, and whether a body of the role was
    /// uploaded.
    bool members_changed = false;
    bool bodies_changed = false;
};

/// What a step sends back. The spans point into pinned memory, and are valid until the pipeline is next used.
struct StepOutput {
    std::span<const Outcome> outcomes;
    std::span<const Touch> touches;
    std::span<const uint32_t> wakes;
    StepCounts counts;
};

/// The bodies on a device, and the order of the kernels that step them. It knows nothing of the world.
class Pipeline {
public:
    Pipeline(std::unique_ptr<Device> device, const StepParams& params, GpuMetricValues& metric_values);

    /// Copies the level to the device, unless it is there.
    void use_level(const Level& level);
    /// In mapped mode the kernels read updates from the host's memory and write outcomes to it, which saves
    /// a small world the delay of two copies.
    void begin_step(uint32_t slot_count, bool mapped);
    /// Room for that many updates, to be filled and then given to upload(). Empty on a fault.
    [[nodiscard]] std::span<ResidentBody> stage(uint32_t count);
    void upload(std::span<const ResidentBody> staged);
    [[nodiscard]] Result<StepOutput> finish_step(const Census& awake, const Census& obstacles,
                                                 const Census& rotated);

    [[nodiscard]] size_t pinned_bytes() const { return heap_.pinned_bytes; }

private:
    /// Tiles are whole numbers of these.
    struct alignas(16) TileBlock {
        std::byte bytes[16];
    };

    struct GridBuffers {
        explicit GridBuffers(Heap& heap)
            : slots(heap), buckets(heap), entries(heap), firsts(heap), levels(heap) {}

        Buffer<uint32_t> slots;
        Buffer<uint32_t> buckets;
        Buffer<GridEntry> entries;
        Buffer<uint32_t> firsts;
        Buffer<GridLevels> levels;
    };

    [[nodiscard]] bool failed() const { return !device_->fault().empty(); }
    void launch(Kernel kernel, uint32_t threads) { device_->launch(kernel, work_, threads); }
    void end(GpuStage stage) { device_->mark(static_cast<uint32_t>(stage) + 1); }
    void wait();
    void build_grid(Grid& grid, GridBuffers& buffers, const Census& census);
    void make_room(uint32_t bodies, const Tally& needed);
    void queue_step();
    void download(uint32_t first, uint32_t end);

    std::unique_ptr<Device> device_;
    GpuMetricValues& metric_values_;
    Heap heap_{*device_};
    Workspace work_{};
    bool mapped_ = false;
    bool staging_in_use_ = false;
    /// Pairs are sought in the way that suits crowded bodies, until there are none.
    bool crowded_ = false;
    uint32_t updated_ = 0;
    uint32_t last_outcomes_ = 0;

    Buffer<ResidentBody> resident_{heap_};
    PinnedBuffer<ResidentBody> staged_{heap_};
    Buffer<ResidentBody> updates_{heap_};
    GridBuffers awake_{heap_};
    GridBuffers obstacles_{heap_};
    GridBuffers rotated_{heap_};
    uint64_t level_hash_ = 0;
    Buffer<lpl_tile_slot> tile_slots_{heap_};
    Buffer<TileBlock> tiles_{heap_};
    Buffer<LevelStep> level_steps_{heap_};
    Buffer<uint32_t> flags_{heap_};
    Buffer<uint32_t> places_{heap_};
    Buffer<Node> nodes_{heap_};
    Buffer<SolverBody> bodies_{heap_};
    Buffer<Outcome> outcomes_{heap_};
    Buffer<Link> links_{heap_};
    Buffer<ChainNode> chain_nodes_{heap_};
    Buffer<ChainLink> chain_links_{heap_};
    Buffer<Tally> tally_{heap_};
    Buffer<Outcome> downloads_{heap_};
    PinnedBuffer<Tally> host_tally_{heap_};
    PinnedBuffer<Outcome> host_downloads_{heap_};
    PinnedBuffer<Touch> touches_{heap_};
    PinnedBuffer<uint32_t> wakes_{heap_};
};

} // namespace lpl::gpu
