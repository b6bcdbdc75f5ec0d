#pragma once

#include "store/store.hpp"

namespace lpl {

/// No record holds more, before or after it is compressed.
inline constexpr size_t max_record_bytes = size_t{900} << 20;

[[nodiscard]] uint64_t checksum(ByteView bytes, uint64_t seed = 0);

/// Compresses the bytes, behind a checksum that also covers the record's name.
[[nodiscard]] Record seal(const RecordId& id, ByteView content);
[[nodiscard]] Result<> check_seal(const RecordId& id, ByteView blob);
/// Checks and decompresses a blob. The memory that this takes is bounded by the blob's size.
[[nodiscard]] Result<Bytes> unseal(const RecordId& id, ByteView blob);
/// The checksum that a blob claims.
[[nodiscard]] inline uint64_t seal_of(ByteView blob) {
    return ByteReader(blob).get<uint64_t>();
}

/// Such as "the journal of ticks 61 to 120".
[[nodiscard]] std::string describe(const RecordId& id);

} // namespace lpl
