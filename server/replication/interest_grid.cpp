#include "replication/interest_grid.hpp"

#include "core/check.hpp"

#include <algorithm>
#include <cmath>

namespace lpl {
namespace {

// Entities with these traits are found in other ways than by cell, or not at all.
constexpr uint32_t not_in_cells = trait::large | trait::always_visible | trait::hibernated;

WideVec3 on_grid(WideVec3 position) {
    return {lpl_grid_from_q16(position.x), lpl_grid_from_q16(position.y), lpl_grid_from_q16(position.z)};
}

// A tall box that lies on its side reaches as far from its centre as a large one does.
bool is_wide_once_rotated(EntityView entity) {
    if (!entity.is_rotated()) {
        return false;
    }
    const lpl_solid shape = entity.solid();
    return std::max(shape.max[axis_x], shape.max[axis_z]) > limits::small_half_size;
}

uint64_t distance_squared(const Box& box, WideVec3 point) {
    return length_squared(on_grid(box.nearest_to(point) - point));
}

} // namespace

InterestGrid::InterestGrid(World& world, FieldStore& fields)
    : world_(world), fields_(fields), changes_(world.track_changes()), workers_(world.pool().worker_count()) {
    changes_.with_steering = false;
    world.for_each_chunk([&](const Chunk& chunk) {
        std::for_each_n(chunk[column::slot], chunk.size(), [&](uint32_t slot) { note_always_visible(slot); });
    });
}

void InterestGrid::note_always_visible(uint32_t slot) {
    const Registry& registry = world_.registry();
    always_visible_.reserve(registry.slot_bound());
    if (registry.in_use(slot) && (world_.at(slot)[column::traits] & trait::always_visible) != 0) {
        always_visible_.insert(slot);
    } else if (always_visible_.contains(slot)) {
        always_visible_.erase(slot);
    }
}

void InterestGrid::begin() {
    changes_.slots.for_each([&](uint32_t slot) {
        fields_.note_changed(slot);
        note_always_visible(slot);
    });
    changes_.clear();
    for (Worker& worker : workers_) {
        worker.wants.clear();
        worker.large_slots.clear();
        worker.entries.clear();
    }
}

// Calls visit(chunk, first cell, end cell) for each row of cells in each chunk that the sphere reaches.
template <class Visit>
void InterestGrid::for_each_run(const Request& request, Visit visit) const {
    const int chunk_shift = world_.chunk_shift();
    const int shift = chunk_shift - cell_bits;
    const int64_t last = (1 << cell_bits) - 1;
    const auto visit_chunk = [&](const Chunk& chunk) {
        const WideVec3 centre = request.centre - chunk.origin();
        const int64_t end_z = std::min((centre.z + request.radius) >> shift, last);
        for (int64_t z = std::max<int64_t>((centre.z - request.radius) >> shift, 0); z <= end_z; ++z) {
            const auto across =
                static_cast<double>(std::clamp(centre.z, z << shift, (z + 1) << shift) - centre.z);
            const auto radius = static_cast<double>(request.radius);
            const int64_t along =
                static_cast<int64_t>(std::sqrt(std::max(radius * radius - across * across, 0.0))) + 16;
            const int64_t first_x = std::max<int64_t>((centre.x - along) >> shift, 0);
            const int64_t last_x = std::min((centre.x + along) >> shift, last);
            if (first_x <= last_x) {
                visit(chunk, static_cast<size_t>(z << cell_bits | first_x),
                      static_cast<size_t>(z << cell_bits | last_x) + 1);
            }
        }
    };
    world_.for_each_chunk_under(Box{request.centre, request.centre}.grown(request.radius), visit_chunk);
}

InterestGrid::Request InterestGrid::ask(WideVec3 centre, int64_t radius, unsigned worker) {
    Worker& work = workers_[worker];
    // A spectator's camera can be anywhere.
    centre = {std::clamp(centre.x, -limits::edge, limits::edge),
              std::clamp<int64_t>(centre.y, limits::bottom, limits::top),
              std::clamp(centre.z, -limits::edge, limits::edge)};
    Request request{centre, radius, worker, static_cast<uint32_t>(work.large_slots.size()), 0};
    for_each_run(request, [&](const Chunk& chunk, size_t first, size_t end) {
        if (work.wants.empty() || work.wants.back().chunk != &chunk) {
            work.wants.push_back({&chunk, 0});
        }
        work.wants.back().cells |= ((uint64_t{1} << (end - first)) - 1) << first;
    });

    const Box sight = Box{centre, centre}.grown(radius);
    world_.resting().for_each_near(
        sight,
        [&](uint32_t slot) {
            const EntityView entity = world_.at(slot);
            const uint32_t apart = entity[column::traits] & not_in_cells;
            if ((apart == trait::large || (apart == 0 && is_wide_once_rotated(entity))) &&
                entity.bounds().meets(sight)) {
                work.large_slots.push_back(slot);
            }
        },
        2 * int64_t{limits::small_half_size});
    // The resting index may name a body twice.
    uint32_t* const first = work.large_slots.data() + request.first_large;
    std::sort(first, work.large_slots.end());
    request.large_count = static_cast<uint32_t>(std::unique(first, work.large_slots.end()) - first);
    work.large_slots.resize(request.first_large + request.large_count);
    return request;
}

void InterestGrid::refresh(uint32_t slot) {
    const EntityView entity = world_.at(slot);
    (void)fields_.refresh(fields_.source(*entity.chunk), entity.row, slot);
}

GridEntity InterestGrid::grid_entity(uint32_t slot) const {
    const WideVec3 position = on_grid(world_.at(slot).position());
    return {position.x, position.z, static_cast<int32_t>(position.y), slot, fields_.version(slot)};
}

void InterestGrid::run() {
    if (digests_.size() < world_.chunk_index_bound()) {
        digests_.resize(std::max<size_t>(size_t{world_.chunk_index_bound()} * 3 / 2, 256));
    }
    large_slots_.reserve(world_.registry().slot_bound());
    wanted_chunks_.clear();
    for (const Worker& worker : workers_) {
        for (const auto [chunk, cells] : worker.wants) {
            uint64_t& wanted = digests_[chunk->index()].cells;
            if (std::exchange(wanted, wanted | cells) == 0) {
                wanted_chunks_.push_back(chunk);
            }
        }
        for (const uint32_t slot : worker.large_slots) {
            large_slots_.insert(slot);
        }
    }
    large_slots_.for_each([&](uint32_t slot) { refresh(slot); });
    large_slots_.clear();
    for (Worker& worker : workers_) {
        std::ranges::transform(worker.large_slots, worker.large.resize(worker.large_slots.size()),
                               [&](uint32_t slot) { return grid_entity(slot); });
    }
    always_visible_entities_.clear();
    always_visible_.for_each([&](uint32_t slot) {
        refresh(slot);
        always_visible_entities_.push_back(grid_entity(slot));
    });
    world_.pool().parallel_for(wanted_chunks_.size(), [&](size_t index, unsigned worker) {
        digest(*wanted_chunks_[index], worker);
    });
}

void InterestGrid::digest(const Chunk& chunk, unsigned worker) {
    Worker& work = workers_[worker];
    Digest& made = digests_[chunk.index()];
    const uint64_t wanted = std::exchange(made.cells, 0);
    // Each chunk is digested once, so no two workers refresh one entity.
    LPL_ASSERT(wanted != 0);
    const int shift = world_.chunk_shift() - cell_bits;
    const int32_t* const xs = chunk[column::position[axis_x]];
    const int32_t* const ys = chunk[column::position[axis_y]];
    const int32_t* const zs = chunk[column::position[axis_z]];
    const uint32_t* const traits = chunk[column::traits];
    const uint32_t* const slots = chunk[column::slot];

    // A loop of its own, which the compiler turns into SIMD.
    const size_t size = chunk.size();
    uint8_t* const __restrict cells = work.cells.resize(size);
    for (size_t row = 0; row < size; ++row) {
        const auto cell = static_cast<uint32_t>((zs[row] >> shift) << cell_bits | xs[row] >> shift);
        // An avatar hibernates only while it waits for a page, and its player should not lose it for that.
        const uint32_t hidden =
            (traits[row] & trait::character) != 0 ? not_in_cells & ~trait::hibernated : not_in_cells;
        cells[row] = static_cast<uint8_t>((traits[row] & hidden) != 0 ? uint32_t{cell_count} : cell);
    }
    for (uint32_t row = 0; !world_.rotated().empty() && row < size; ++row) {
        if (is_wide_once_rotated({&chunk, row})) {
            cells[row] = cell_count;
        }
    }
    std::array<uint8_t, cell_count + 1> is_wanted{};
    for (size_t cell = 0; cell < cell_count; ++cell) {
        is_wanted[cell] = wanted >> cell & 1;
    }
    // Rows come in no order that a branch predictor could learn, so they are chosen without a branch.
    uint32_t* const rows = work.rows.resize(size);
    std::array<uint32_t, cell_count + 1> places{};
    size_t count = 0;
    for (uint32_t row = 0; row < size; ++row) {
        // An entity's position lies within its chunk.
        LPL_ASSERT(cells[row] <= cell_count);
        rows[count] = row;
        count += is_wanted[cells[row]];
        ++places[cells[row]];
    }
    made.worker = worker;
    made.starts[0] = static_cast<uint32_t>(work.entries.size());
    for (size_t cell = 0; cell < cell_count; ++cell) {
        made.starts[cell + 1] =
            made.starts[cell] + std::exchange(places[cell], made.starts[cell]) * is_wanted[cell];
    }

    work.entries.extend(count);
    LPL_ASSERT(made.starts[cell_count] == work.entries.size());
    GridEntity* const entries = work.entries.data();
    // The entries and the field store are both reached in no order, and neither is in the cache.
    for (size_t index = 0; index < count; ++index) {
        __builtin_prefetch(entries + made.starts[0] + index, 1);
        fields_.prefetch(slots[rows[index]]);
    }
    const FieldStore::Source source = fields_.source(chunk);
    const WideVec3 origin = on_grid(chunk.origin());
    for (const uint32_t row : std::span(rows, count)) {
        const uint32_t version = fields_.refresh(source, row, slots[row]);
        entries[places[cells[row]]++] = {
            origin.x + lpl_grid_from_q16(xs[row]), origin.z + lpl_grid_from_q16(zs[row]),
            static_cast<int32_t>(lpl_grid_from_q16(ys[row])), slots[row], version};
    }
}

void InterestGrid::find(const Request& request, Scratch<Candidate>& out) const {
    const uint64_t limit = length_squared(on_grid({request.radius, 0, 0}));
    out.clear();
    for (const GridEntity& entity : always_visible_entities_) {
        out.push_back({0, &entity});
    }
    for (const GridEntity& entity :
         std::span(workers_[request.worker].large).subspan(request.first_large, request.large_count)) {
        if (const uint64_t distance = distance_squared(world_.at(entity.slot).bounds(), request.centre);
            distance <= limit) {
            out.push_back({distance, &entity});
        }
    }
    const WideVec3 centre = on_grid(request.centre);
    for_each_run(request, [&out, this, centre, limit](const Chunk& chunk, size_t first, size_t end) {
        const Digest& made = digests_[chunk.index()];
        LPL_ASSERT(made.cells == 0 && made.starts[end] <= workers_[made.worker].entries.size());
        const std::span entries(workers_[made.worker].entries.data() + made.starts[first],
                                made.starts[end] - made.starts[first]);
        Candidate* next = out.extend(entries.size());
        for (const GridEntity& entity : entries) {
            const uint64_t distance = length_squared(WideVec3{entity.x, entity.y, entity.z} - centre);
            *next = {distance, &entity};
            next += distance <= limit ? 1 : 0;
        }
        out.resize(static_cast<size_t>(next - out.data()));
    });
}

} // namespace lpl
