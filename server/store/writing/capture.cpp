#include "store/writing/capture.hpp"

#include "core/check.hpp"
#include "sim/simulation.hpp"

namespace lpl {
namespace {

// What a row takes about, to weigh a section against rows.
constexpr size_t bytes_per_row = 100;
// A chunk costs this many rows more than it has.
constexpr uint32_t rows_per_chunk = 32;

} // namespace

Result<std::unique_ptr<Capture>> Capture::create(Simulation& simulation) {
    std::unique_ptr<Capture> capture(new Capture(simulation));
    return then(capture->places_.reserve(simulation.world().settings().max_entities), [&] {
        // The system takes milliseconds to map a huge page, which a tick should not pay for.
        std::fill_n(&capture->places_[0], simulation.world().registry().slot_bound(), Place{});
        return std::move(capture);
    });
}

Capture::Capture(Simulation& simulation) : simulation_(simulation), watch_(simulation.world()) {}

Capture::Entry& Capture::entry_for(ChunkCoord coord) {
    const EntityId key{morton_key(coord)};
    if (Entry* known = entries_.find(key)) {
        return *known;
    }
    cut_.chunks.emplace_back().rows.reset(simulation_.world().schema(), coord,
                                          origin_of(coord, simulation_.world().chunk_shift()));
    return entries_[key] = {key, coord, static_cast<uint32_t>(cut_.chunks.size() - 1)};
}

void Capture::begin() {
    // The cut before has been taken.
    LPL_ASSERT(entries_.all().empty() && cut_.chunks.empty() && gathered_ == 0);
    cut_.full = begun_++ % full_period == 0;
    if (cut_.full) {
        watch_.outdate_all();
        stamps_ = {};
    }
    rows_at_begin_ = 0;
    watch_.take(
        [&](const Chunk& chunk) {
            entry_for(chunk.coord());
            rows_at_begin_ += chunk.size() + rows_per_chunk;
        },
        [&](ChunkCoord coord) { entry_for(coord); });
    entries_at_begin_ = cut_.chunks.size();
}

void Capture::copy_rows(const Entry& entry, const Chunk& chunk, uint32_t first, uint32_t end) {
    Rows& copy = cut_.chunks[entry.index].rows;
    for (uint32_t row = first; row < end; ++row) {
        places_[chunk[column::slot][row]] = {entry.index, copy.size() + row - first};
    }
    copy.append(chunk, first, end);
}

void Capture::follow(uint32_t slot) {
    const World& world = simulation_.world();
    const EntityView entity = world.registry().in_use(slot) ? world.at(slot) : EntityView{};
    const Entry* entry = entity ? &entry_for(entity.chunk->coord()) : nullptr;
    const bool is_followed = entry != nullptr && entry->progress == Progress::followed;
    if (const auto [index, row] = places_[slot]; index < cut_.chunks.size()) {
        Rows& old = cut_.chunks[index].rows;
        if (row < old.size() && old.chunk()[column::slot][row] == slot) {
            if (is_followed && entry->index == index) {
                return old.overwrite(row, entity);
            }
            old.chunk()[column::id][row] = EntityId::none;
        }
    }
    if (is_followed) {
        copy_rows(*entry, *entity.chunk, entity.row, entity.row + 1);
    }
}

void Capture::follow() {
    watch_.changes().rewritten.for_each([&](uint32_t index) {
        if (const Chunk* chunk = simulation_.world().chunk_by_index(index)) {
            Entry& entry = entry_for(chunk->coord());
            entry.progress = entry.progress == Progress::followed ? Progress::whole : entry.progress;
        }
    });
    watch_.changes().slots.for_each([&](uint32_t slot) { follow(slot); });
    watch_.take([&](const Chunk& chunk) { entry_for(chunk.coord()); },
                [&](ChunkCoord coord) { entry_for(coord); });
}

size_t Capture::copy_section(Section section, std::optional<uint64_t> stamp) {
    if (stamp && std::exchange(stamps_[static_cast<size_t>(section)], stamp) == stamp) {
        return 0;
    }
    Bytes& bytes = cut_.sections[section];
    simulation_.save(section, bytes);
    return bytes.size();
}

bool Capture::gather(uint64_t rows) {
    follow();
    const World& world = simulation_.world();
    uint64_t done = 0;
    // Chunks that change for the first time could keep the gathering going for ever.
    const size_t end = std::min(cut_.chunks.size(), 2 * entries_at_begin_);
    for (; gathered_ < end && done < rows; ++gathered_) {
        Entry& entry = *entries_.find(entries_.all()[gathered_].id);
        if (const Chunk* chunk = world.find_chunk(entry.coord)) {
            entry.progress = Progress::followed;
            ChunkCopy& copy = cut_.chunks[entry.index];
            copy.rows.reserve(chunk->size() + chunk->size() / 16, chunk->groups(world.schema()));
            copy_rows(entry, *chunk, 0, chunk->size());
            // Only so that the system maps the memory now, which is half the cost of the copy.
            copy.take_motion(*chunk);
            done += chunk->size() + rows_per_chunk;
        }
    }
    if (done != 0) {
        return false;
    }
    simulation_.for_each_section([&](Section section, std::optional<uint64_t> stamp) {
        if (done < rows && !cut_.sections.contains(section) && stamp) {
            done += copy_section(section, stamp) / bytes_per_row;
        }
    });
    return done < rows / 2 + 1;
}

void Capture::cut() {
    follow();
    const World& world = simulation_.world();
    LPL_ASSERT(entries_.all().size() == cut_.chunks.size());
    world.pool().parallel_for(entries_.all().size(), [&](size_t index, unsigned) {
        const Entry& entry = entries_.all()[index];
        LPL_ASSERT(entry.index == index);
        const Chunk* chunk = world.find_chunk(entry.coord);
        ChunkCopy& copy = cut_.chunks[index];
        if (chunk != nullptr && entry.progress == Progress::followed) {
            return copy.take_motion(*chunk);
        }
        copy.forget_motion();
        copy.rows.truncate(0);
        if (chunk != nullptr) {
            copy.rows.append(*chunk, 0, chunk->size());
        }
    });
    simulation_.for_each_section(
        [&](Section section, std::optional<uint64_t> stamp) { copy_section(section, stamp); });
    cut_.tick = simulation_.tick();
    cut_.sections_hash = simulation_.sections_hash();
    cut_.entities = world.entity_count();
    cut_.paged_entities = simulation_.pages().entity_count();
}

Cut Capture::take() {
    entries_.clear();
    gathered_ = 0;
    return std::exchange(cut_, {});
}

} // namespace lpl
