#include "physics/cuda/cuda_backend.hpp"

#include "core/check.hpp"
#include "physics/body_io.hpp"

namespace lpl {
namespace {

using gpu::Role;

// Bounds the pinned memory that the first upload of a large world takes.
constexpr size_t most_staged = 1U << 18;
constexpr size_t bodies_per_job = 2048;

template <class Job>
void in_parallel(WorkerPool& pool, size_t count, Job job) {
    pool.parallel_for((count + bodies_per_job - 1) / bodies_per_job, [&](size_t index, unsigned worker) {
        job(index * bodies_per_job, std::min(count, (index + 1) * bodies_per_job), worker);
    });
}

gpu::ResidentBody read_resident(World& world, uint32_t slot) {
    gpu::ResidentBody body{};
    body.slot = slot;
    if (!world.registry().in_use(slot)) {
        return body;
    }
    const EntityRow entity = world.at(slot);
    body.state = read_body(entity);
    body.rotation = entity[column::rotation];
    body.unsettled = true;
    body.role = entity.row < entity.chunk->end(Partition::active)   ? Role::awake
                : entity.is_rotated()                               ? Role::rotated
                : is_obstacle(body.state.traits, body.state.motion) ? Role::obstacle
                                                                    : Role::absent;
    if ((body.state.traits & trait::attached) != 0) {
        body.root = world.relations().root_of(body.state.id);
    }
    return body;
}

} // namespace

CudaBackend::CudaBackend(World& world, const StepParams& params, uint32_t max_touches, BackendKind kind,
                         std::unique_ptr<gpu::Device> device, const GpuSettings& settings)
    : CpuBackend(world, params, max_touches), kind_(kind), settings_(settings),
      changes_(world.track_changes()) {
    status_.running = settings.min_bodies == 0 ? kind : BackendKind::cpu;
    status_.device = device->name();
    pipeline_ = std::make_unique<gpu::Pipeline>(std::move(device), params, status_.gpu);
    // The back end's record of changes starts now, and must cover every slot.
    LPL_CHECK(world.registry().slot_bound() == 0);
}

void CudaBackend::advance() {
    uint32_t awake_count = 0;
    for (const Chunk* chunk : world_.awake_chunks()) {
        awake_count += chunk->end(Partition::active);
    }
    // Going back to the device uploads every awake body, so it is left only well under the threshold.
    const uint32_t threshold = status_.running == kind_ ? settings_.min_bodies / 2 : settings_.min_bodies;
    if (pipeline_ && awake_count >= threshold) {
        const Result<> stepped = advance_on_device(awake_count);
        if (stepped) {
            status_.running = kind_;
            ++status_.gpu.steps;
            return;
        }
        status_.why_no_device = stepped.error().message;
        ++status_.gpu.faults;
        status_.gpu.device_bytes = 0;
        pipeline_.reset();
    }
    status_.running = BackendKind::cpu;
    stale_ = true;
    CpuBackend::advance();
}

Result<> CudaBackend::advance_on_device(uint32_t awake_count) {
    pipeline_->use_level(world_.level());
    pipeline_->begin_step(world_.registry().slot_bound(), awake_count <= settings_.mapped_bodies);
    upload_changes();
    gpu::Census& awake = census_[static_cast<size_t>(Role::awake)];
    gpu::Census& obstacles = census_[static_cast<size_t>(Role::obstacle)];
    gpu::Census& rotated = census_[static_cast<size_t>(Role::rotated)];
    const Result<gpu::StepOutput> output = pipeline_->finish_step(awake, obstacles, rotated);
    if (!output) {
        return std::unexpected(output.error());
    }
    LPL_CHECK(awake.count == awake_count);
    awake = {awake.count};
    obstacles = {obstacles.count};
    rotated = {rotated.count};
    store(*output);
    return {};
}

void CudaBackend::upload_changes() {
    world_.collect_written();
    if (std::exchange(stale_, false)) {
        world_.complete(changes_);
    }
    roles_.resize(world_.registry().slot_bound(), Role::absent);
    changed_slots_.clear();
    changes_.slots.for_each([&](uint32_t slot) {
        changed_slots_.push_back(slot);
        if (changed_slots_.size() == most_staged) {
            upload(changed_slots_);
            changed_slots_.clear();
        }
    });
    if (!changed_slots_.empty()) {
        upload(changed_slots_);
    }
    changes_.clear();
}

void CudaBackend::upload(std::span<const uint32_t> slots) {
    const std::span<gpu::ResidentBody> staged = pipeline_->stage(static_cast<uint32_t>(slots.size()));
    in_parallel(world_.pool(), staged.size(), [&](size_t first, size_t end, unsigned) {
        for (size_t index = first; index < end; ++index) {
            staged[index] = read_resident(world_, slots[index]);
        }
    });
    pipeline_->upload(staged);
    for (const gpu::ResidentBody& body : staged) {
        note_role(body.slot, body.role);
    }
}

void CudaBackend::note_role(uint32_t slot, Role role) {
    gpu::Census& now = census_[static_cast<size_t>(role)];
    gpu::Census& before = census_[static_cast<size_t>(std::exchange(roles_[slot], role))];
    now.bodies_changed = before.bodies_changed = true;
    if (&now != &before) {
        ++now.count;
        --before.count;
        now.members_changed = before.members_changed = true;
    }
}

void CudaBackend::store(const gpu::StepOutput& output) {
    const std::span<Chunk* const> chunks = world_.awake_chunks();
    world_.pool().parallel_for(
        chunks.size(), [&](size_t index, unsigned worker) { advance_unsolved(*chunks[index], worker); });

    in_parallel(world_.pool(), output.outcomes.size(), [&](size_t first, size_t end, unsigned worker) {
        for (const gpu::Outcome& outcome : output.outcomes.subspan(first, end - first)) {
            const auto [chunk, row] = world_.at(outcome.slot);
            int32_t offset[3];
            for (size_t axis = 0; axis < 3; ++axis) {
                const auto origin = static_cast<uint32_t>(chunk->origin()[static_cast<int>(axis)]);
                offset[axis] = static_cast<int32_t>(outcome.position[axis] - origin);
                chunk->next(column::position[axis])[row] = offset[axis];
                chunk->next(column::velocity[axis])[row] = outcome.velocity[axis];
            }
            chunk->next(column::motion)[row] = outcome.motion;
            if (needs_revisit((offset[axis_x] | offset[axis_z]) >> world_.chunk_shift() != 0,
                              (*chunk)[column::traits][row], outcome.motion)) {
                world_.revisit(worker, outcome.slot);
            }
        }
    });

    const unsigned worker = world_.pool().current_worker();
    for (const uint32_t slot : output.wakes) {
        world_.wake(worker, slot);
    }
    for (const Touch& touch : output.touches) {
        touches().add(touch);
    }
    solver(worker).counts() = output.counts;
}

size_t CudaBackend::memory_bytes() const {
    return CpuBackend::memory_bytes() + roles_.capacity() +
           total_memory_bytes(changed_slots_, changes_.slots) + (pipeline_ ? pipeline_->pinned_bytes() : 0);
}

} // namespace lpl
