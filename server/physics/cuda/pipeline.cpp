#include "physics/cuda/pipeline.hpp"

#include "core/check.hpp"

#include <bit>

namespace lpl::gpu {
namespace {

static_assert(gpu_stage_names.size() < Device::mark_count);

// Pairs are bounded by the number of bodies, but touches and wakes only by bodies times obstacles.
constexpr Count most_reports = 1U << 24;
constexpr uint32_t usual_reports = 1U << 16;

} // namespace

Pipeline::Pipeline(std::unique_ptr<Device> device, const StepParams& params, GpuMetricValues& metric_values)
    : device_(std::move(device)), metric_values_(metric_values) {
    work_.params = params;
    work_.params.ground = Level::flat()->floor();
    work_.awake.role = Role::awake;
    work_.obstacles.role = Role::obstacle;
    work_.rotated.role = Role::rotated;
}

void Pipeline::use_level(const Level& level) {
    if (std::exchange(level_hash_, level.hash()) == level.hash()) {
        return;
    }
    work_.params.ground = level.floor();
    work_.level = {};
    if (level.empty()) {
        return;
    }
    size_t blocks = 0;
    for (const lpl_tile* tile : level.tiles()) {
        blocks += tile->memory_bytes / sizeof(TileBlock);
    }
    const lpl_level& table = level.table();
    TileBlock* const on_device = tiles_.fit(blocks);
    work_.level = {tile_slots_.fit(table.slot_count), table.slot_count, table.tile_count};
    // One copy for all, since a level can have millions of tiles.
    std::vector<TileBlock> gathered(blocks);
    std::vector<lpl_tile_slot> slots(table.slots, table.slots + table.slot_count);
    blocks = 0;
    for (lpl_tile_slot& slot : slots) {
        if (slot.tile != nullptr && !failed()) {
            std::memcpy(&gathered[blocks], slot.tile, slot.tile->memory_bytes);
            blocks += std::exchange(slot.tile, reinterpret_cast<const lpl_tile*>(on_device + blocks))
                          ->memory_bytes /
                      sizeof(TileBlock);
        }
    }
    device_->copy(on_device, gathered.data(), std::span(gathered).size_bytes());
    device_->copy(work_.level.slots, slots.data(), std::span(slots).size_bytes());
    metric_values_.uploaded_bytes += std::span(gathered).size_bytes() + std::span(slots).size_bytes();
    wait();
}

void Pipeline::wait() {
    device_->synchronize();
    staging_in_use_ = false;
    ++metric_values_.synchronisations;
}

void Pipeline::begin_step(uint32_t slot_count, bool mapped) {
    // A body in a slot past the count would stay on the device, and never be updated.
    LPL_ASSERT(slot_count >= work_.slot_count);
    mapped_ = mapped;
    updated_ = 0;
    device_->mark(0);
    work_.resident = resident_.extend(slot_count);
    work_.slot_count = slot_count;
    work_.flags = flags_.fit(slot_count);
    work_.places = places_.fit(slot_count);
}

std::span<ResidentBody> Pipeline::stage(uint32_t count) {
    if (staging_in_use_) {
        wait();
    }
    ResidentBody* const room = staged_.fit(count);
    return {room, failed() ? 0 : count};
}

void Pipeline::upload(std::span<const ResidentBody> staged) {
    staging_in_use_ = true;
    work_.updates = staged.data();
    if (!mapped_) {
        device_->copy(updates_.fit(staged.size()), staged.data(), staged.size_bytes());
        work_.updates = updates_.data();
    }
    launch(Kernel::apply_update, static_cast<uint32_t>(staged.size()));
    updated_ += static_cast<uint32_t>(staged.size());
    metric_values_.uploaded_bytes += staged.size_bytes();
}

void Pipeline::build_grid(Grid& grid, GridBuffers& buffers, const Census& census) {
    const uint32_t bucket_count = std::bit_ceil(2 * census.count);
    grid = {.role = grid.role,
            .count = census.count,
            .bucket_mask = bucket_count - 1,
            .slots = buffers.slots.fit(census.count),
            .buckets = buffers.buckets.fit(census.count),
            .entries = buffers.entries.fit(census.count),
            .firsts = buffers.firsts.fit(bucket_count),
            .levels = buffers.levels.fit(1)};
    if (grid.count == 0) {
        return;
    }
    work_.building = grid.role;
    if (census.members_changed) {
        launch(Kernel::flag_role, work_.slot_count);
        device_->exclusive_scan(work_.flags, work_.places, work_.slot_count);
        launch(Kernel::list_role, work_.slot_count);
    }
    if (grid.role == Role::awake && work_.level_steps != nullptr) {
        launch(Kernel::meet_level, grid.count);
    }
    device_->fill(grid.levels, 0, sizeof(GridLevels));
    device_->fill(grid.firsts, 0xff, bucket_count * sizeof(uint32_t));
    launch(Kernel::choose_bucket, grid.count);
    device_->sort_by_key(grid.buckets, grid.slots, grid.count);
    launch(Kernel::enter_in_grid, grid.count);
}

void Pipeline::make_room(uint32_t bodies, const Tally& needed) {
    work_.nodes = nodes_.fit(bodies);
    work_.bodies = bodies_.fit(bodies);
    work_.outcomes = outcomes_.fit(bodies);
    work_.tally = tally_.fit(1);
    host_tally_.fit(1);
    host_downloads_.fit(bodies);
    work_.downloads = mapped_ ? host_downloads_.data() : downloads_.fit(bodies);
    links_.fit(needed.pairs);
    work_.chain_nodes = chain_nodes_.fit(bodies);
    work_.chain_links = chain_links_.fit(links_.room());
    touches_.fit(needed.touches);
    wakes_.fit(needed.wakes);
    work_.links = links_.list();
    work_.touches = touches_.list();
    work_.wakes = wakes_.list();
}

void Pipeline::queue_step() {
    const uint32_t bodies = work_.awake.count;
    const uint32_t pairs = work_.links.room;
    device_->fill(work_.tally, 0, sizeof(Tally));
    if (crowded_) {
        launch(Kernel::count_neighbours, bodies);
        launch(Kernel::find_uncrowded_pairs, bodies);
    } else {
        launch(Kernel::find_pairs, bodies);
    }
    end(GpuStage::pairs);

    launch(Kernel::start_body, bodies);
    launch(Kernel::make_contact, pairs);
    launch(Kernel::stop_or_drift, bodies);
    launch(Kernel::count_contact, pairs);
    for (uint32_t iteration = 0; iteration < work_.params.iterations; ++iteration) {
        work_.first_iteration = iteration == 0;
        launch(Kernel::correct_contact, pairs);
        launch(Kernel::apply_corrections, pairs);
    }
    launch(Kernel::link_chain, pairs);
    for (uint32_t round = 1; round <= chain_rounds; ++round) {
        work_.chain_round = round;
        launch(Kernel::look_ahead, pairs);
    }
    launch(Kernel::push_head, pairs);
    launch(Kernel::hold_chain, pairs);
    end(GpuStage::solve);

    launch(Kernel::climb_stack, bodies);
    end(GpuStage::support);

    launch(Kernel::finish_body, bodies);
    launch(Kernel::report_contact, pairs);
    device_->exclusive_scan(work_.flags, work_.places, bodies);
    launch(Kernel::commit_body, bodies);
    end(GpuStage::finish);
}

void Pipeline::download(uint32_t first, uint32_t end) {
    device_->copy(host_downloads_.data() + first, work_.downloads + first, (end - first) * sizeof(Outcome));
    metric_values_.downloaded_bytes += (end - first) * sizeof(Outcome);
}

// How many pairs, touches, wakes and outcomes a step has is known only once it is over. Waiting to learn each
// would take four more synchronisations, so the room is a guess, and a step that outgrows it is run again.
Result<StepOutput> Pipeline::finish_step(const Census& awake, const Census& obstacles,
                                         const Census& rotated) {
    end(GpuStage::upload);
    if (obstacles.bodies_changed) {
        build_grid(work_.obstacles, obstacles_, obstacles);
    }
    if (rotated.bodies_changed) {
        build_grid(work_.rotated, rotated_, rotated);
    }
    work_.level_steps =
        work_.level.tile_count + rotated.count != 0 ? level_steps_.fit(work_.slot_count) : nullptr;
    const uint32_t guess = std::min(awake.count, last_outcomes_ + last_outcomes_ / 4 + updated_);
    Tally tally{};
    tally.pairs = awake.count;
    tally.touches = tally.wakes = std::min(awake.count + 1, usual_reports);
    for (bool again = false;; again = true) {
        make_room(awake.count, tally);
        build_grid(work_.awake, awake_, {awake.count, awake.members_changed && !again, true});
        end(GpuStage::sort);
        if (failed()) {
            return fail("{}", device_->fault());
        }
        queue_step();
        device_->copy(host_tally_.data(), work_.tally, sizeof(Tally));
        if (!mapped_) {
            download(0, guess);
        }
        end(GpuStage::download);
        wait();
        if (failed()) {
            return fail("{}", device_->fault());
        }
        tally = *host_tally_.data();
        if (all_fits(tally, work_)) {
            break;
        }
        if (tally.touches > most_reports || tally.wakes > most_reports) {
            return fail("a tick had more than {} touches or hits on sleepers", most_reports);
        }
        crowded_ |= tally.gave_up != 0;
        // With plenty to spare, since what has outgrown its room once is likely to be growing.
        tally.pairs += tally.pairs > work_.links.room ? tally.pairs / 2 : 0;
        tally.touches += tally.touches > work_.touches.room ? tally.touches / 2 : 0;
        tally.wakes += tally.wakes > work_.wakes.room ? tally.wakes / 2 : 0;
        ++metric_values_.repeated_steps;
    }

    crowded_ &= tally.crowded_bodies != 0;
    last_outcomes_ = static_cast<uint32_t>(tally.outcomes);
    if (mapped_) {
        metric_values_.downloaded_bytes += last_outcomes_ * sizeof(Outcome);
    } else if (last_outcomes_ > guess) {
        download(guess, last_outcomes_);
        wait();
    }
    for (uint32_t stage = 0; stage < gpu_stage_names.size(); ++stage) {
        metric_values_.last_stage_ns.at(stage) = device_->elapsed_ns(stage);
    }
    metric_values_.device_bytes = heap_.device_bytes;
    if (failed()) {
        return fail("{}", device_->fault());
    }
    return StepOutput{{host_downloads_.data(), last_outcomes_},
                      {touches_.data(), tally.touches},
                      {wakes_.data(), tally.wakes},
                      {tally.contacts, tally.crowded_bodies}};
}

} // namespace lpl::gpu
