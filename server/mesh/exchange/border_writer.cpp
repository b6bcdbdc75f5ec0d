#include "mesh/exchange/border_writer.hpp"

#include "core/check.hpp"
#include "mesh/settings.hpp"
#include "mesh/shard_state.hpp"
#include "sim/simulation.hpp"
#include "store/records/blob.hpp"
#include "world/movement.hpp"

#include <bitset>

namespace lpl {
namespace {

constexpr int cell_bits = 3;
constexpr uint32_t wanted_by_all = trait::character | trait::always_visible;
constexpr uint32_t sent_apart = wanted_by_all | trait::large | trait::attached | trait::parent;

uint64_t cells_in(const Box& box, const Chunk& chunk, int chunk_shift) {
    const auto run = [&](int axis, int step) {
        const int64_t first =
            std::max<int64_t>((box.min[axis] - chunk.origin()[axis]) >> (chunk_shift - cell_bits), 0);
        const int64_t last =
            std::min<int64_t>((box.max[axis] - chunk.origin()[axis]) >> (chunk_shift - cell_bits), 7);
        uint64_t bits = 0;
        for (int64_t cell = first; cell <= last; ++cell) {
            bits |= uint64_t{1} << cell * step;
        }
        return bits;
    };
    return run(axis_x, 1) * run(axis_z, 8);
}

bool is_in(uint64_t cells, const Chunk& chunk, uint32_t row, int chunk_shift) {
    const int shift = chunk_shift - cell_bits;
    const int32_t x = chunk[column::position[axis_x]][row] >> shift;
    const int32_t z = chunk[column::position[axis_z]][row] >> shift;
    return (cells >> ((z * 8 + x) & 63) & 1) != 0;
}

Box square_of(ChunkCoord coord, int chunk_shift) {
    const int64_t side = int64_t{1} << chunk_shift;
    return {{coord.x * side, 0, coord.z * side}, {(coord.x + 1) * side - 1, 0, (coord.z + 1) * side - 1}};
}

template <class Visit>
void for_each_coord(const World& world, const Box& box, Visit visit) {
    const ChunkCoord low = world.chunk_at(box.min);
    const ChunkCoord high = world.chunk_at(box.max);
    for (int32_t z = low.z; z <= high.z; ++z) {
        for (int32_t x = low.x; x <= high.x; ++x) {
            visit(ChunkCoord{x, z});
        }
    }
}

// Whether every root that the node owns lies in one of its own chunks. An attached entity goes with its root.
bool owns_only_own_chunks(const World& world, const PartitionMap& partition_map, size_t own_rank) {
    bool only_own = true;
    world.for_each_chunk([&](const Chunk& chunk) {
        const uint32_t end = partition_map.owner_of(chunk.coord()) != own_rank ? chunk.size() : 0;
        for (uint32_t row = 0; row < end; ++row) {
            only_own = only_own && (world.registry().is_ghost(chunk[column::slot][row]) ||
                                    (chunk[column::traits][row] & trait::attached) != 0);
        }
    });
    return only_own;
}

bool is_dormant(EntityView entity) {
    return entity.row >= entity.chunk->begin(Partition::dormant);
}

} // namespace

BorderWriter::BorderWriter(Simulation& simulation, uint32_t border_m, uint32_t view_radius_m,
                           uint32_t view_margin_percent)
    : simulation_(simulation), world_(simulation.world()), changes_(world_.track_changes()),
      border_(metres(border_m)), view_margin_percent_(view_margin_percent),
      sight_(std::max(with_margin(metres(view_radius_m)), border_)) {
    changes_.with_steering = false;
}

BorderWriter::~BorderWriter() {
    world_.stop_tracking(changes_);
}

void BorderWriter::reset() {
    sent_.clear();
    neighbours_.clear();
    handed_.clear();
    revision_ = 0;
}

int64_t BorderWriter::with_margin(int64_t view_radius) const {
    // Beyond the view's margin, for what a tick or two may bring into it.
    constexpr int64_t spare = metres(4);
    return view_radius * (100 + view_margin_percent_) / 100 + spare;
}

void BorderWriter::list_family(EntityView root) {
    family_.assign(1, root[column::slot]);
    if ((root[column::traits] & trait::parent) != 0) {
        world_.add_descendants(family_, true);
    }
}

void BorderWriter::hand_over_if_foreign(EntityView entity) {
    if (const uint32_t slot = entity[column::slot]; (entity[column::traits] & trait::attached) != 0 ||
                                                    world_.registry().is_ghost(slot) ||
                                                    handed_to_[slot] != 0) {
        return;
    }
    const size_t rank = partition_map_->owner_of(entity.chunk->coord());
    if (rank == own_rank_) {
        return;
    }
    list_family(entity);
    for (const uint32_t slot : family_) {
        const EntityView member = std::as_const(world_).at(slot);
        // An entity that went to two nodes would have two owners.
        LPL_ASSERT(handed_to_[slot] == 0);
        handed_to_[slot] = static_cast<uint8_t>(rank + 1);
        handed_.push_back(slot);
        picks_.push_back(
            {static_cast<uint32_t>(rank), member.chunk->index(), PieceKind::handed_over, member.row});
        relations_[rank].add_of(member[column::id], world_.relations());
    }
}

// An entity enters another chunk only through a flush, so under an unchanged partition map only the entities
// that a flush has changed can need a hand-over.
void BorderWriter::follow_changes() {
    const World& world = world_;
    const Registry& registry = world.registry();
    apart_.reserve(registry.slot_bound());
    handed_to_.resize(registry.slot_bound());
    changes_.slots.for_each([&](uint32_t slot) {
        apart_.erase(slot);
        if (registry.in_use(slot)) {
            const EntityView entity = world.at(slot);
            if ((entity[column::traits] & sent_apart) != 0 ||
                entity.value(column::control_partner) != EntityId::none ||
                with_margin(entity.value(column::view_distance)) > sight_ ||
                !world.relations().name_of(entity[column::id]).empty()) {
                apart_.insert(slot);
            }
            hand_over_if_foreign(entity);
        }
    });
    changes_.clear();
    if (std::exchange(revision_, partition_map_->revision) != partition_map_->revision) {
        world.for_each_chunk([&](const Chunk& chunk) {
            const uint32_t end = partition_map_->owner_of(chunk.coord()) != own_rank_ ? chunk.size() : 0;
            for (uint32_t row = 0; row < end; ++row) {
                hand_over_if_foreign({&chunk, row});
            }
        });
    }
}

void BorderWriter::want_borders() {
    const int shift = world_.chunk_shift();
    neighbours_.resize(std::max<size_t>(neighbours_.size(), world_.chunk_index_bound()));
    std::as_const(world_).for_each_chunk([&](const Chunk& chunk) {
        Neighbours& known = neighbours_[chunk.index()];
        if (known.revision != revision_ || known.coord != chunk.coord()) {
            known = {chunk.coord(), revision_};
            for_each_coord(world_, square_of(chunk.coord(), shift).grown(border_), [&](ChunkCoord coord) {
                if (const size_t rank = partition_map_->owner_of(coord); rank != own_rank_) {
                    known.wants.push_back({chunk.index(), static_cast<uint32_t>(rank),
                                           cells_in(square_of(coord, shift).grown(border_), chunk, shift)});
                }
            });
        }
        wants_.append(known.wants);
    });
}

void BorderWriter::want_around(const Box& box, size_t rank) {
    if (rank == own_rank_) {
        return;
    }
    world_.for_each_chunk_under(box, [&](const Chunk& chunk) {
        wants_.push_back(
            {chunk.index(), static_cast<uint32_t>(rank), cells_in(box, chunk, world_.chunk_shift())});
    });
}

// Every node has every avatar, and the large bodies that reach into its chunks, so nobody need ask for these.
void BorderWriter::want_sights(std::span<const std::vector<WideVec3>> cameras) {
    const World& world = world_;
    widest_sight_ = sight_;
    apart_.for_each([&](uint32_t slot) {
        const EntityView entity = world.at(slot);
        const uint32_t traits = entity[column::traits];
        if ((traits & trait::character) != 0 || (traits & (trait::large | trait::fixed)) == trait::large) {
            const EntityView root = (traits & trait::attached) != 0
                                        ? world.find(world.relations().root_of(entity[column::id]))
                                        : entity;
            const int64_t own_radius = std::min<int64_t>(entity.value(column::view_radius), max_ghost_radius);
            const int64_t sight = std::max(sight_, with_margin(own_radius));
            widest_sight_ = std::max(widest_sight_, sight);
            want_around(entity.box().grown((traits & trait::character) != 0 ? sight : border_),
                        partition_map_->owner_of(root.chunk->coord()));
        }
    });
    for (size_t rank = 0; rank < cameras.size(); ++rank) {
        for (const WideVec3 camera : cameras[rank]) {
            want_around(Box{camera, camera}.grown(sight_), rank);
        }
    }
}

// May visit too many: the Morton keys of a rectangle lie between those of its lowest and highest corners.
void BorderWriter::for_each_rank_under(const Box& box, FunctionRef<void(size_t)> visit) const {
    const ChunkCoord low = world_.chunk_at(box.min);
    const ChunkCoord high = world_.chunk_at(box.max);
    const size_t first = partition_map_->owner_of(low);
    const size_t last = partition_map_->owner_of(high);
    if (first != last && int64_t{high.x - low.x + 1} * (high.z - low.z + 1) <= 64) {
        return for_each_coord(world_, box, [&](ChunkCoord coord) { visit(partition_map_->owner_of(coord)); });
    }
    for (size_t rank = first; rank <= last; ++rank) {
        visit(rank);
    }
}

void BorderWriter::pick_family(EntityView root, std::span<const std::vector<WideVec3>> cameras) {
    const World& world = world_;
    std::bitset<MeshSettings::most_nodes> ranks;
    list_family(root);
    for (const uint32_t slot : family_) {
        const EntityView member = world.at(slot);
        // The avatar's owner must know that the input is not the avatar's, however far off the other body is.
        if ((member[column::traits] & wanted_by_all) != 0 || control_partner_of(world, member) ||
            !world.relations().name_of(member[column::id]).empty()) {
            ranks.set();
            break;
        }
        for (const Want& want : std::ranges::equal_range(wants_, member.chunk->index(), {}, &Want::chunk)) {
            ranks[want.rank] =
                ranks[want.rank] || is_in(want.cells, *member.chunk, member.row, world.chunk_shift());
        }
        const bool is_large = (member[column::traits] & trait::large) != 0;
        const int64_t own_sight = with_margin(member.value(column::view_distance));
        if (!is_large && own_sight <= sight_) {
            continue;
        }
        const Box region = member.box().grown(std::max(own_sight, is_large ? widest_sight_ : 0));
        for_each_rank_under(region, [&](size_t rank) { ranks[rank] = true; });
        for (size_t rank = 0; rank < cameras.size(); ++rank) {
            ranks[rank] = ranks[rank] || std::ranges::any_of(cameras[rank], [&](WideVec3 at) {
                              return region.meets({at, at});
                          });
        }
    }
    for (uint32_t rank = 0; rank < partition_map_->members.size() && ranks.any(); ++rank) {
        if (!ranks[rank] || rank == own_rank_ || handed_to_[root[column::slot]] == rank + 1) {
            continue;
        }
        for (const uint32_t slot : family_) {
            const EntityView member = world.at(slot);
            picks_.push_back({rank, member.chunk->index(),
                              is_dormant(member) ? PieceKind::dormant_apart : PieceKind::awake_apart,
                              member.row});
            relations_[rank].add_of(member[column::id], world.relations());
        }
    }
}

// A piece is its kind plus 1, its place, and its rows, or none if they are the same as last time.
void BorderWriter::write_rows(size_t rank, const Chunk& chunk, PieceKind kind, Bytes& part) {
    LPL_ASSERT(rank != own_rank_ && rank < partition_map_->members.size());
    if (rows_.empty()) {
        return;
    }
    ByteWriter out(part);
    out.put(static_cast<uint8_t>(std::to_underlying(kind) + 1), chunk.coord(), true);
    const size_t start = part.size();
    const Schema& schema = world_.schema();
    const bool is_resting = kind == PieceKind::dormant || kind == PieceKind::dormant_apart;
    Sent* const sent = is_resting || (chunk.groups(schema) & schema.blob_groups()) != 0
                           ? &sent_[partition_map_->members[rank].id][piece_key(chunk.coord(), kind)]
                           : nullptr;
    write_piece(out, chunk, rows_, schema, sent != nullptr ? &sent->blobs : nullptr);
    rows_.clear();
    const bool was_sent = sent != nullptr && std::exchange(sent->round, round_) != 0;
    if (is_resting) {
        const uint64_t sum = checksum(ByteView(part).subspan(start));
        if (std::exchange(sent->checksum, sum) == sum && was_sent) {
            part.resize(start);
            part.back() = 0;
        }
    }
}

void BorderWriter::write_cells(const Want& want, Bytes& part) {
    const Chunk& chunk = *world_.chunk_by_index(want.chunk);
    const Registry& registry = world_.registry();
    const int shift = world_.chunk_shift();
    const auto write = [&](uint32_t first, uint32_t end, PieceKind kind) {
        for (uint32_t row = first; row < end; ++row) {
            if (!is_in(want.cells, chunk, row, shift)) {
                continue;
            }
            if (const uint32_t slot = chunk[column::slot][row];
                !registry.is_ghost(slot) && !apart_.contains(slot) && handed_to_[slot] != want.rank + 1) {
                rows_.push_back(row);
            }
        }
        write_rows(want.rank, chunk, kind, part);
    };
    write(0, chunk.begin(Partition::dormant), PieceKind::awake);
    write(chunk.begin(Partition::dormant), chunk.size(), PieceKind::dormant);
}

void BorderWriter::write_picks(std::span<const Pick> picks, Bytes& part) {
    std::vector<EntityId> given;
    for (size_t index = 0; index < picks.size(); ++index) {
        const Pick& pick = picks[index];
        const Chunk& chunk = *world_.chunk_by_index(pick.chunk);
        rows_.push_back(pick.row);
        if (pick.kind == PieceKind::handed_over) {
            given.push_back(chunk[column::id][pick.row]);
        }
        if (index + 1 == picks.size() || picks[index + 1].chunk != pick.chunk ||
            picks[index + 1].kind != pick.kind) {
            write_rows(pick.rank, chunk, pick.kind, part);
        }
    }
    ByteWriter out(part);
    out.put(uint8_t{0}, !given.empty());
    if (!given.empty()) {
        Bytes side_state;
        ByteWriter kept(side_state);
        std::ranges::sort(given);
        give_up(simulation_, given, kept);
        out.list(side_state);
    }
}

void BorderWriter::write(const PartitionMap& partition_map, size_t own_rank,
                         std::span<const std::vector<WideVec3>> cameras, std::span<Bytes> parts) {
    LPL_ASSERT(partition_map.placed);
    LPL_ASSERT(parts.size() == partition_map.members.size() && cameras.size() == parts.size());
    LPL_ASSERT(rows_.empty());
    partition_map_ = &partition_map;
    own_rank_ = own_rank;
    ++round_;
    handed_.clear();
    picks_.clear();
    wants_.clear();
    relations_.clear();
    relations_.resize(partition_map.members.size());
    follow_changes();

    want_borders();
    want_sights(cameras);
    std::ranges::sort(wants_, {}, [](const Want& want) { return std::pair(want.chunk, want.rank); });
    size_t kept = 0;
    for (const Want& want : wants_) {
        if (kept != 0 && wants_[kept - 1].chunk == want.chunk && wants_[kept - 1].rank == want.rank) {
            wants_[kept - 1].cells |= want.cells;
        } else {
            wants_[kept++] = want;
        }
    }
    wants_.resize(kept);

    apart_.for_each([&](uint32_t slot) {
        if (const EntityView entity = std::as_const(world_).at(slot);
            !world_.registry().is_ghost(slot) && (entity[column::traits] & trait::attached) == 0) {
            pick_family(entity, cameras);
        }
    });
    std::ranges::sort(picks_);
    for (const Want& want : wants_) {
        write_cells(want, parts[want.rank]);
    }
    // The picks go after the cells, since writing them makes ghosts of what is handed over.
    for (uint32_t rank = 0; rank < partition_map.members.size(); ++rank) {
        write_picks(std::ranges::equal_range(picks_, rank, {}, &Pick::rank), parts[rank]);
        ByteWriter out(parts[rank]);
        relations_[rank].save(out);
    }

    for (const uint32_t slot : handed_) {
        LPL_ASSERT(world_.registry().is_ghost(slot));
        handed_to_[slot] = 0;
    }
    LPL_ASSERT(owns_only_own_chunks(world_, partition_map, own_rank));
    std::erase_if(sent_, [&](const auto& entry) { return !partition_map.has(entry.first); });
    for (auto& [node, pieces] : sent_) {
        std::erase_if(pieces, [&](const auto& entry) { return entry.second.round != round_; });
    }
}

} // namespace lpl
