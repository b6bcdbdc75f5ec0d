#include "store/records/blob.hpp"

#include "core/check.hpp"
#include "core/maths/random.hpp"
#include "store/records/player_records.hpp"

#include <xxhash.h>
#include <zstd.h>

namespace lpl {
namespace {

constexpr size_t seal_bytes = sizeof(uint64_t);
// Higher ones take several times as long, and save under a twentieth.
constexpr int compression_level = 1;
// A blob that would be smaller is padded, so that what a file can ask of memory is bounded by its size.
constexpr size_t max_ratio = 256;

uint64_t seed_for(const RecordId& id) {
    return mix64(mix64(mix64(static_cast<uint64_t>(id.kind)) + id.tick) + id.key);
}

} // namespace

uint64_t checksum(ByteView bytes, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

Record seal(const RecordId& id, ByteView content) {
    thread_local const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
    Bytes blob(seal_bytes + ZSTD_compressBound(content.size()));
    const size_t size = ZSTD_compressCCtx(context.get(), blob.data() + seal_bytes, blob.size() - seal_bytes,
                                          content.data(), content.size(), compression_level);
    LPL_CHECK(ZSTD_isError(size) == 0);
    blob.resize(seal_bytes + size);
    blob.resize(std::max(blob.size(), content.size() / max_ratio + 1));
    blob.shrink_to_fit();
    const uint64_t sum = checksum(ByteView(blob).subspan(seal_bytes), seed_for(id));
    std::memcpy(blob.data(), &sum, sizeof sum);
    return {id, std::move(blob)};
}

Result<> check_seal(const RecordId& id, ByteView blob) {
    if (blob.size() <= seal_bytes || seal_of(blob) != checksum(blob.subspan(seal_bytes), seed_for(id))) {
        return fail("{} fails its checksum", describe(id));
    }
    return {};
}

Result<Bytes> unseal(const RecordId& id, ByteView blob) {
    if (const Result<> intact = check_seal(id, blob); !intact) {
        return std::unexpected(intact.error());
    }
    const ByteView frame = blob.subspan(seal_bytes);
    const uint64_t declared = ZSTD_getFrameContentSize(frame.data(), frame.size());
    if (declared > std::min(max_record_bytes, blob.size() * max_ratio)) {
        return fail("{} declares no size, or more than it can hold", describe(id));
    }
    thread_local const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
    Bytes content(declared);
    const size_t frame_bytes = ZSTD_findFrameCompressedSize(frame.data(), frame.size());
    if (ZSTD_isError(frame_bytes) != 0 || ZSTD_decompressDCtx(context.get(), content.data(), content.size(),
                                                              frame.data(), frame_bytes) != declared) {
        return fail("{} cannot be decompressed", describe(id));
    }
    return content;
}

std::string describe(const RecordId& id) {
    switch (id.kind) {
    case RecordKind::rules:
        return fmt::format("the record of the rules from tick {}", id.tick);
    case RecordKind::checkpoint:
        return fmt::format("the checkpoint of tick {}", id.tick);
    case RecordKind::journal:
        return fmt::format("the journal of ticks {} to {}", id.key, id.tick);
    case RecordKind::chunk:
        return fmt::format("chunk {:x} of tick {}", id.key, id.tick);
    case RecordKind::section:
        return fmt::format("section {} of tick {}", id.key, id.tick);
    case RecordKind::page:
        return fmt::format("the page of tile ({}, {}) from tick {}", static_cast<int32_t>(id.key >> 32),
                           static_cast<int32_t>(id.key), id.tick);
    case RecordKind::shard:
        return fmt::format("shard {} of checkpoint {}", id.key, id.tick);
    case RecordKind::shards:
        return fmt::format("the list of the shards of checkpoint {}", id.tick);
    case RecordKind::level:
        return fmt::format("part {} of the level {:016x}", id.tick, id.key);
    case RecordKind::player:
        return fmt::format("the record of player {} from tick {}", static_cast<uint64_t>(player_of(id)),
                           tick_of_player(id));
    default:
        return fmt::format("the record of tick {}", id.tick);
    }
}

} // namespace lpl
