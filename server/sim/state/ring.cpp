#include "sim/state/ring.hpp"

#include "core/check.hpp"
#include "sim/simulation.hpp"

namespace lpl {
namespace {

constexpr uint64_t section_bit = uint64_t{1} << 63;

} // namespace

StateRing::StateRing(Simulation& simulation, uint32_t depth)
    : simulation_(simulation), watch_(simulation.world()), replaced_(depth + 1), levels_(depth + 1) {
    capture();
}

StateRing::Copy* StateRing::acquire(size_t kind) {
    if (free_[kind].empty()) {
        return &copies_.emplace_back(Copy{kind});
    }
    Copy* copy = free_[kind].back();
    free_[kind].resize(free_[kind].size() - 1);
    return copy;
}

void StateRing::release(Copy* copy) {
    if (copy != nullptr) {
        free_[copy->kind].push_back(copy);
    }
}

StateRing::Copy* StateRing::newest(EntityId key) const {
    const Piece* piece = newest_.find(key);
    return piece != nullptr ? piece->copy : nullptr;
}

StateRing::Copy* StateRing::make_newest(const Piece& piece) {
    Copy* const old = newest(piece.id);
    if (piece.copy != nullptr) {
        newest_[piece.id] = piece;
    } else if (old != nullptr) {
        newest_.erase(piece.id);
    }
    return old;
}

void StateRing::capture() {
    Scratch<Piece>& replaced = replaced_in(simulation_.tick());
    for (const Piece& expired : replaced) {
        release(expired.copy);
    }
    replaced.clear();
    levels_[simulation_.tick() % levels_.size()] = simulation_.world().shared_level();
    const auto replace = [&](const Piece& piece) {
        replaced.push_back({piece.id, piece.coord, make_newest(piece)});
    };

    jobs_.clear();
    watch_.take(
        [&](const Chunk& chunk) {
            LPL_ASSERT((morton_key(chunk.coord()) & section_bit) == 0);
            jobs_.push_back({&chunk, acquire(static_cast<size_t>(std::bit_width(chunk.size())))});
            replace({EntityId{morton_key(chunk.coord())}, chunk.coord(), jobs_.back().to});
        },
        [&](ChunkCoord coord) { replace({EntityId{morton_key(coord)}, coord}); });
    const World& world = simulation_.world();
    world.pool().parallel_for(jobs_.size(), [&](size_t index, unsigned) {
        const auto [chunk, copy] = jobs_[index];
        copy->rows.reset(world.schema(), chunk->coord(), chunk->origin());
        copy->rows.append(*chunk, 0, chunk->size());
    });

    simulation_.for_each_section([&](Section section, std::optional<uint64_t> stamp) {
        const auto number = static_cast<size_t>(section);
        const EntityId key{section_bit | number};
        if (const Copy* old = newest(key); old == nullptr || !stamp || old->stamp != stamp) {
            Copy* copy = acquire(std::min(chunk_kinds + number, kind_count - 1));
            copy->stamp = stamp;
            simulation_.save(section, copy->bytes);
            replace({key, {}, copy});
        }
    });
}

void StateRing::go_back_to(Tick tick) {
    LPL_CHECK(tick <= simulation_.tick() && simulation_.tick() - tick < replaced_.size());
    touched_.clear();
    for (Tick undone = simulation_.tick(); undone > tick; --undone) {
        for (const Piece& piece : replaced_in(undone)) {
            release(make_newest(piece));
        }
        touched_.append(replaced_in(undone));
        replaced_in(undone).clear();
    }
    // Restoring a chunk has the tiers look at its entities again, as they had yet to do for those that this
    // tick changed.
    touched_.append(replaced_in(tick));
    std::ranges::sort(touched_, {}, &Piece::id);

    emptied_.clear();
    rows_.clear();
    sections_.clear();
    for (size_t index = 0; index < touched_.size(); ++index) {
        const Piece& piece = touched_[index];
        if (index != 0 && piece.id == touched_[index - 1].id) {
            continue;
        }
        const Copy* copy = newest(piece.id);
        if (const auto key = static_cast<uint64_t>(piece.id); (key & section_bit) != 0) {
            // The first capture copied every section.
            LPL_CHECK(copy != nullptr);
            sections_.push_back({static_cast<Section>(key & ~section_bit), copy->bytes});
            continue;
        }
        emptied_.push_back(piece.coord);
        if (copy != nullptr) {
            rows_.push_back(&copy->rows);
        }
    }
    simulation_.world().set_level(levels_[tick % levels_.size()]);
    LPL_CHECK(simulation_.restore(tick, emptied_, rows_, sections_));
    watch_.take([](const Chunk&) {}, [](ChunkCoord) {});
}

} // namespace lpl
