#pragma once

#include "core/bytes.hpp"
#include "core/error.hpp"
#include "core/host/descriptor.hpp"

#include <unordered_map>

namespace lpl {

/// The pages of a SQLite file with its write-ahead log laid over them, read without SQLite, which gives up at
/// the first damaged one. The layout is that of https://www.sqlite.org/fileformat2.html.
///
/// No connection of this process may have the file open: closing any descriptor of it drops their locks.
class SqlitePages {
public:
    [[nodiscard]] static Result<SqlitePages> open(const std::string& path);

    /// Pages are numbered from 1.
    [[nodiscard]] uint32_t count() const { return count_; }
    [[nodiscard]] size_t page_bytes() const { return page_bytes_; }
    /// A page that the file lacks, or that the disk cannot read, is all zeros.
    [[nodiscard]] Bytes read(uint32_t number) const;

    /// Whether the log is broken before writes that were committed, all of which SQLite would drop. Those
    /// writes are laid over the file too, but a page whose latest version was lost is read as it was earlier.
    [[nodiscard]] bool log_is_damaged() const { return log_is_damaged_; }

private:
    void read_log();

    Descriptor file_;
    Descriptor log_;
    size_t page_bytes_ = 4096;
    uint32_t count_ = 0;
    std::unordered_map<uint32_t, uint64_t> offsets_in_log_;
    bool log_is_damaged_ = false;
};

/// The integer in these bytes, of which there are at most 8.
[[nodiscard]] inline uint64_t big_endian(ByteView bytes) {
    uint64_t value = 0;
    for (const uint8_t byte : bytes) {
        value = value << 8 | byte;
    }
    return value;
}

[[nodiscard]] inline uint32_t big_endian_at(ByteView bytes, size_t offset, size_t count = 4) {
    return static_cast<uint32_t>(big_endian(bytes.subspan(offset, count)));
}

} // namespace lpl
