#include "store/writing/checkpoint_encoder.hpp"

#include "core/check.hpp"
#include "sim/simulation.hpp"
#include "store/records/batch_writer.hpp"
#include "world/hash.hpp"
#include "world/serial/entity_bundle.hpp"

namespace lpl {

void CheckpointEncoder::encode(const RecordId& id, ByteView content, uint64_t hash,
                               FunctionRef<void(Record)> emit) {
    auto& written = id.kind == RecordKind::chunk ? chunks_ : sections_;
    if (content.empty()) {
        if (written.erase(id.key) != 0) {
            emit({id});
        }
        return;
    }
    const uint64_t sum = checksum(content);
    if (const auto old = written.find(id.key); old == written.end() || old->second.content != sum) {
        Record record = seal(id, content);
        written[id.key] = {sum, seal_of(record.blob), hash};
        emit(std::move(record));
    }
}

void CheckpointEncoder::encode(Cut cut, uint64_t unix_seconds, FunctionRef<void(Record)> emit) {
    // Any other cut builds on an earlier one.
    LPL_CHECK(cut.full || (!sections_.empty() && cut.tick > full_tick_));
    if (cut.full) {
        full_tick_ = cut.tick;
        chunks_.clear();
        sections_.clear();
    }
    Bytes content;
    std::vector<uint32_t> row_of_slot;
    uint64_t row_count = 0;
    for (; !cut.chunks.empty(); cut.chunks.pop_front()) {
        const Rows rows = std::move(cut.chunks.front()).finish(schema_, row_of_slot);
        row_count += rows.size();
        content.clear();
        if (ByteWriter out(content); rows.size() != 0) {
            write_rows(out, {&rows, 1}, schema_);
        }
        encode({RecordKind::chunk, cut.tick, morton_key(rows.chunk().coord())}, content,
               hash_chunk(rows.chunk(), schema_), emit);
    }
    // Rows were copied over many ticks, in which none may have been lost or doubled.
    LPL_ASSERT(cut.full ? row_count == cut.entities : row_count <= cut.entities);
    for (const auto& [section, bytes] : cut.sections) {
        encode({RecordKind::section, cut.tick, static_cast<uint64_t>(section)}, bytes, 0, emit);
    }
    Checkpoint checkpoint{.tick = cut.tick,
                          .full_tick = full_tick_,
                          .hash = cut.sections_hash,
                          .rules_digest = rules_digest_,
                          .pieces = chunks_.size() + sections_.size(),
                          .entities = cut.entities,
                          .paged_entities = cut.paged_entities,
                          .unix_seconds = unix_seconds};
    for (const auto* written : {&chunks_, &sections_}) {
        for (const auto& [key, piece] : *written) {
            checkpoint.seals += piece.seal;
            checkpoint.hash += piece.hash;
        }
    }
    emit(to_record(checkpoint));
}

Result<> save_checkpoint(Store& store, Simulation& simulation, const Rules& rules, uint64_t unix_seconds) {
    return then(Capture::create(simulation), [&](const std::unique_ptr<Capture>& capture) {
        capture->begin();
        capture->cut();
        BatchWriter writer(store);
        CheckpointEncoder(simulation.world().schema(), rules)
            .encode(capture->take(), unix_seconds, [&](Record record) { writer.add(std::move(record)); });
        return writer.finish();
    });
}

} // namespace lpl
