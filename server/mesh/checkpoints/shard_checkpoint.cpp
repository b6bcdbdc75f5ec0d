#include "mesh/checkpoints/shard_checkpoint.hpp"

#include "mesh/shard_state.hpp"
#include "sim/simulation.hpp"
#include "store/records/archive.hpp"
#include "store/records/batch_writer.hpp"
#include "store/records/levels.hpp"
#include "store/records/player_records.hpp"
#include "store/writing/checkpoint_encoder.hpp"

#include <set>

namespace lpl {
namespace {

constexpr int rank_shift = 48;

struct StoredShard {
    std::vector<RecordId> pieces;
    uint64_t entities = 0;
    Relations relations;
    Bytes side_state;
};

Result<StoredShard> read_shard(const RecordId& id, ByteView content) {
    ByteReader in(content);
    StoredShard shard;
    shard.pieces.resize(in.count(3));
    for (RecordId& piece : shard.pieces) {
        piece = {in.flag() ? RecordKind::section : RecordKind::chunk, in.number(), in.number()};
    }
    shard.entities = in.number();
    shard.relations.restore(in);
    in.list(shard.side_state);
    return in.finished() ? Result<StoredShard>(std::move(shard)) : fail("{} is malformed", describe(id));
}

void copy_own_rows(const World& world, const Chunk& chunk, Rows& rows) {
    const Registry& registry = world.registry();
    rows.reserve(chunk.size(), chunk.groups(world.schema()));
    for (uint32_t first = 0, end = 0; first < chunk.size(); first = end + 1) {
        for (end = first; end < chunk.size() && !registry.is_ghost(chunk[column::slot][end]); ++end) {
        }
        if (end != first) {
            rows.append(chunk, first, end);
        }
    }
}

std::vector<size_t> loaders_of(const Manifest& manifest, const PartitionMap& partition_map) {
    std::vector<size_t> ranks;
    std::vector<size_t> counts(partition_map.members.size());
    for (const std::string& writer : manifest.writers) {
        const auto same = std::ranges::find(partition_map.members, writer, &Member::name);
        ranks.push_back(static_cast<size_t>(same - partition_map.members.begin()));
        if (same != partition_map.members.end()) {
            ++counts[ranks.back()];
        }
    }
    for (size_t& rank : ranks) {
        if (rank == partition_map.members.size()) {
            rank = static_cast<size_t>(std::ranges::min_element(counts) - counts.begin());
            ++counts[rank];
        }
    }
    return ranks;
}

} // namespace

Result<std::optional<Manifest>> read_manifest(Store& store) {
    const auto listed = store.list({.kind = RecordKind::shards, .limit = 1, .newest_first = true});
    if (!listed || listed->empty()) {
        return listed ? Result<std::optional<Manifest>>() : std::unexpected(listed.error());
    }
    const RecordId id = listed->front().id;
    return then(read_content(store, id), [&](const Bytes& content) -> Result<std::optional<Manifest>> {
        ByteReader in(content);
        Manifest manifest{id.tick, in.number(tick_limit - 1), {}};
        manifest.writers.resize(in.number(MeshSettings::most_nodes));
        std::ranges::generate(manifest.writers, [&] { return in.text(); });
        manifest.entities = in.number(UINT32_MAX);
        // Format 1 ends here.
        manifest.level = in.at_end() ? 0 : in.get<uint64_t>();
        if (!in.finished() || manifest.writers.empty()) {
            return fail("{} is malformed", describe(id));
        }
        return manifest;
    });
}

Result<std::shared_ptr<const Level>> read_shared_level(Store& store,
                                                       const std::shared_ptr<const Level>& known) {
    return then(read_manifest(store), [&](const std::optional<Manifest>& manifest) {
        return read_level(store, manifest ? manifest->level : 0, known);
    });
}

Result<> commit(Store& store, const Manifest& manifest, const Rules& rules) {
    uint64_t entities = 0;
    std::set<RecordId> kept;
    for (uint64_t rank = 0; rank < manifest.writers.size(); ++rank) {
        const RecordId id{RecordKind::shard, manifest.serial, rank};
        const auto shard =
            then(read_content(store, id), [&](const Bytes& bytes) { return read_shard(id, bytes); });
        if (!shard) {
            return std::unexpected(shard.error());
        }
        entities += shard->entities;
        kept.insert(id);
        kept.insert(shard->pieces.begin(), shard->pieces.end());
    }
    if (manifest.level != 0) {
        kept.insert({RecordKind::level, 0, manifest.level});
    }
    std::vector<RecordId> erased;
    for (const RecordKind kind : {RecordKind::rules, RecordKind::chunk, RecordKind::section,
                                  RecordKind::shard, RecordKind::shards, RecordKind::level}) {
        const auto listed = store.list({kind});
        if (!listed) {
            return std::unexpected(listed.error());
        }
        for (const Listed& each : *listed) {
            if (kept.erase(each.id) == 0 && (kind != RecordKind::level || each.id.key != manifest.level)) {
                erased.push_back(each.id);
            }
        }
    }
    // As after a standby that lacked the latest writes has taken over.
    if (!kept.empty()) {
        return fail("{} has been written and is missing", describe(*kept.begin()));
    }
    Bytes content;
    ByteWriter out(content);
    out.number(manifest.tick);
    out.number(manifest.writers.size());
    for (const std::string& writer : manifest.writers) {
        out.list(writer);
    }
    out.number(entities);
    out.put(manifest.level);
    const std::array records{to_record(manifest.serial, rules),
                             seal({RecordKind::shards, manifest.serial}, content)};
    return store.write(records, erased);
}

ShardCopier::ShardCopier(Simulation& simulation) : simulation_(simulation), watch_(simulation.world()) {}

void ShardCopier::copy(bool with_common, ShardCopy& copy) {
    const World& world = simulation_.world();
    size_t count = 0;
    const auto add = [&](ChunkCoord coord) {
        copy.chunks.resize(std::max(copy.chunks.size(), count + 1));
        copy.chunks[count++].reset(world.schema(), coord, origin_of(coord, world.chunk_shift()));
    };
    watch_.take([&](const Chunk& chunk) { add(chunk.coord()); }, add);
    copy.chunks.resize(count);
    world.pool().parallel_for(count, [&](size_t index, unsigned) {
        if (const Chunk* chunk = world.find_chunk(copy.chunks[index].chunk().coord())) {
            copy_own_rows(world, *chunk, copy.chunks[index]);
        }
    });

    copy.sections.clear();
    simulation_.for_each_section([&](Section section, std::optional<uint64_t> stamp) {
        const auto known = stamps_.find(section);
        if (!is_common(section) || (!with_common && known == stamps_.end())) {
            return;
        }
        // A node that no longer leads drops its common sections from the shard, by giving them empty.
        if (!with_common) {
            stamps_.erase(known);
            copy.sections[section];
        } else if (!stamp || known == stamps_.end() || known->second != *stamp) {
            stamps_[section] = stamp.value_or(0);
            save_common(simulation_, section, copy.sections[section]);
        }
    });

    std::vector<EntityId> related;
    world.relations().for_each_entity([&](EntityId id) { related.push_back(id); });
    std::ranges::sort(related);
    copy.relations = {};
    for (const EntityId id : std::span(related.begin(), std::ranges::unique(related).begin())) {
        if (!world.is_ghost(id)) {
            copy.relations.add_of(id, world.relations());
        }
    }
    copy.side_state.clear();
    ByteWriter out(copy.side_state);
    save_side_state(simulation_, out);
    copy.entities = world.entity_count() - world.registry().ghost_count();
    copy.level = world.shared_level();
}

void ShardEncoder::replace(const RecordId& id, uint64_t place, ByteView content,
                           FunctionRef<void(Record)> emit) {
    if (content.empty()) {
        pieces_.erase({id.kind, place});
        return;
    }
    const Piece piece{id, checksum(content)};
    if (const auto [known, is_new] = pieces_.try_emplace({id.kind, place}, piece);
        is_new || known->second.checksum != piece.checksum) {
        known->second = piece;
        emit(seal(id, content));
    }
}

void ShardEncoder::add_loose(std::span<const Rows> rows, uint64_t serial, FunctionRef<void(Record)> emit) {
    Bytes content;
    ByteWriter out(content);
    write_rows(out, rows, schema_);
    const uint64_t place = key_bound + pieces_.size();
    replace({RecordKind::chunk, serial, place}, place, content, emit);
}

void ShardEncoder::encode(const ShardCopy& copy, uint64_t serial, size_t rank,
                          FunctionRef<void(Record)> emit) {
    Bytes content;
    ByteWriter out(content);
    for (const Rows& rows : copy.chunks) {
        content.clear();
        if (rows.size() != 0) {
            write_rows(out, {&rows, 1}, schema_);
        }
        const uint64_t place = morton_key(rows.chunk().coord());
        replace({RecordKind::chunk, serial, uint64_t{rank} << rank_shift | place}, place, content, emit);
    }
    for (const auto& [section, bytes] : copy.sections) {
        const uint64_t place = std::to_underlying(section);
        replace({RecordKind::section, serial, place}, place, bytes, emit);
    }
    content.clear();
    out.number(pieces_.size());
    for (const auto& [place, piece] : pieces_) {
        out.put(piece.id.kind == RecordKind::section);
        out.number(piece.id.tick);
        out.number(piece.id.key);
    }
    out.number(copy.entities);
    copy.relations.save(out);
    out.list(copy.side_state);
    emit(seal({RecordKind::shard, serial, rank}, content));
}

Result<Result<LoadedShards>> load_shards(Store& store, const PartitionMap& partition_map, size_t rank,
                                         const RowConfiguration& configuration) {
    const auto manifest = read_manifest(store);
    if (!manifest || !*manifest) {
        return manifest ? fail("the store has no world") : std::unexpected(manifest.error());
    }
    LoadedShards loaded{**manifest, {}, {}, {}};
    std::optional<Error> store_fault;
    const auto read = [&](const RecordId& id) {
        const Result<Bytes> blob = store.read(id);
        // If the store can say that it lacks the record, asking again is of no use.
        if (!blob) {
            const auto listed = store.list({id.kind, id.tick, id.tick});
            if (!listed || std::ranges::find(*listed, id, &Listed::id) != listed->end()) {
                store_fault = blob.error();
            }
        }
        return then(blob, [&](const Bytes& bytes) { return unseal(id, bytes); });
    };
    const auto load = [&](uint64_t index, bool is_ours) -> Result<> {
        const RecordId id{RecordKind::shard, loaded.manifest.serial, index};
        auto shard = then(read(id), [&](const Bytes& content) { return read_shard(id, content); });
        const size_t first = loaded.bundle.rows.size();
        const uint64_t before = loaded.bundle.size();
        Result<> done = shard ? Result<>() : std::unexpected(shard.error());
        for (size_t each = 0; done && each < shard->pieces.size(); ++each) {
            if (const RecordId piece = shard->pieces[each]; piece.kind == RecordKind::section) {
                done = then(read(piece), [&](Bytes content) {
                    loaded.common[static_cast<Section>(piece.key)] = std::move(content);
                });
            } else if (is_ours) {
                done = then(read(piece), [&](const Bytes& content) {
                    ByteReader in(content);
                    return read_rows(in, configuration, loaded.bundle.rows);
                });
            }
        }
        if (!done || !is_ours) {
            return done;
        }
        if (loaded.bundle.size() - before != shard->entities ||
            !relations_fit(shard->relations, std::span(loaded.bundle.rows).subspan(first))) {
            return fail("{} does not fit its entities", describe(id));
        }
        loaded.bundle.relations.add(shard->relations);
        loaded.side_state.push_back(std::move(shard->side_state));
        return {};
    };
    const std::vector<size_t> loaders = loaders_of(loaded.manifest, partition_map);
    for (size_t index = 0; index < loaders.size(); ++index) {
        // The leader's shard, which is the first, has the common sections.
        if (const bool is_ours = loaders[index] == rank; is_ours || index == 0) {
            if (const Result<> done = load(index, is_ours); store_fault) {
                return std::unexpected(*store_fault);
            } else if (!done) {
                return Result<LoadedShards>(std::unexpect, done.error());
            }
        }
    }
    return Result<LoadedShards>(std::move(loaded));
}

Result<> write_initial_shards(SharedStore& store, Fence fence, const Rules& rules,
                              FunctionRef<Result<InitialWorld>()> make) {
    const auto write = [&](const InitialWorld& world) -> Result<> {
        constexpr uint64_t serial = 1;
        Simulation& simulation = *world.simulation;
        // A mesh keeps all offline players in its state.
        if (Result<> taken = world.pages != nullptr ? take_in_players(*world.pages, simulation) : Result<>();
            !taken) {
            return taken;
        }
        ShardCopy copy;
        ShardCopier(simulation).copy(true, copy);
        ShardEncoder encoder(simulation.world().schema());
        BatchWriter writer(store);
        const auto emit = [&](Record record) { writer.add(std::move(record)); };
        for (const Pages::Entry& page : simulation.pages().all()) {
            const auto bundle =
                read_page(*world.pages, {page.tile, page.tick}, simulation.row_configuration());
            if (!bundle) {
                return std::unexpected(bundle.error());
            }
            encoder.add_loose((*bundle)->rows, serial, emit);
            copy.relations.add((*bundle)->relations);
            copy.entities += (*bundle)->size();
        }
        encoder.encode(copy, serial, 0, emit);
        return then(then(writer.finish(), [&] { return write_level(store, *copy.level); }), [&] {
            return commit(store, {serial, simulation.tick(), {""}, 0, copy.level->hash()}, rules);
        });
    };
    Result<> done = then(
        then(store.claim(fence), [&] { return read_manifest(store); }),
        [&](const std::optional<Manifest>& manifest) { return manifest ? Result<>() : then(make(), write); });
    store.release();
    return done;
}

} // namespace lpl
