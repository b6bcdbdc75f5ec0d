#include "store/sqlite/pages.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <fcntl.h>
#include <sys/stat.h>

namespace lpl {
namespace {

constexpr size_t wal_header_bytes = 32;
constexpr size_t wal_frame_header_bytes = 24;
// Its lowest bit says in which byte order the checksums read their words.
constexpr uint32_t wal_magic = 0x377f0682;

using WalChecksum = std::array<uint32_t, 2>;

Bytes read_or_zeros(const Descriptor& file, uint64_t offset, size_t count) {
    Bytes bytes(count);
    if (pread(file.get(), bytes.data(), count, static_cast<off_t>(offset)) < 0) {
        std::ranges::fill(bytes, uint8_t{0});
    }
    return bytes;
}

uint64_t bytes_in(const Descriptor& file) {
    struct stat status{};
    return fstat(file.get(), &status) == 0 ? static_cast<uint64_t>(status.st_size) : 0;
}

WalChecksum add_to_checksum(WalChecksum sums, ByteView bytes, bool is_big_endian) {
    for (size_t offset = 0; offset < bytes.size(); offset += 8) {
        uint32_t words[2];
        std::memcpy(words, bytes.data() + offset, sizeof words);
        sums[0] += (is_big_endian ? __builtin_bswap32(words[0]) : words[0]) + sums[1];
        sums[1] += (is_big_endian ? __builtin_bswap32(words[1]) : words[1]) + sums[0];
    }
    return sums;
}

WalChecksum checksum_at(ByteView bytes, size_t offset) {
    return {big_endian_at(bytes, offset), big_endian_at(bytes, offset + 4)};
}

} // namespace

Result<SqlitePages> SqlitePages::open(const std::string& path) {
    SqlitePages pages;
    pages.file_ = Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!pages.file_) {
        return fail("cannot open '{}': {}", path, std::strerror(errno));
    }
    const uint32_t declared = big_endian_at(read_or_zeros(pages.file_, 16, 2), 0, 2);
    if (const size_t size = declared == 1 ? 65'536 : declared; size >= 512 && std::has_single_bit(size)) {
        pages.page_bytes_ = size;
    }
    pages.count_ =
        static_cast<uint32_t>(std::min<uint64_t>(bytes_in(pages.file_) / pages.page_bytes_, INT32_MAX));
    pages.log_ = Descriptor(::open((path + "-wal").c_str(), O_RDONLY | O_CLOEXEC));
    if (pages.log_) {
        pages.read_log();
    } else if (errno != ENOENT) {
        return fail("cannot open '{}-wal': {}", path, std::strerror(errno));
    }
    return pages;
}

// Each frame's checksum goes on from the one that the frame before it bears, so frames can be checked past a
// break. Each commit is synced before the next begins. A loss of power therefore tears only the last, and two
// sound commits in a row after a break show that the break came later. Two with a break between them may be
// what two losses of power have left.
void SqlitePages::read_log() {
    const size_t frame_bytes = wal_frame_header_bytes + page_bytes_;
    const Bytes header = read_or_zeros(log_, 0, wal_header_bytes);
    const bool is_big_endian = big_endian_at(header, 0) == wal_magic + 1;
    WalChecksum sums = checksum_at(header, 24);
    bool broken = (big_endian_at(header, 0) & ~1U) != wal_magic ||
                  add_to_checksum({}, ByteView(header).first(24), is_big_endian) != sums;
    // The salt sets this round's frames apart from those that earlier rounds have left.
    const uint64_t salt =
        big_endian(read_or_zeros(log_, broken ? wal_header_bytes + frame_bytes + 8 : 16, 8));

    std::vector<std::pair<uint32_t, uint64_t>> frames;
    size_t unbroken_frames = 0;
    size_t committed_frames = 0;
    size_t commits_after_break = 0;
    bool follows_lost_header = false;
    const uint64_t log_bytes = bytes_in(log_);
    for (uint64_t offset = wal_header_bytes; offset + frame_bytes <= log_bytes; offset += frame_bytes) {
        const Bytes bytes = read_or_zeros(log_, offset, frame_bytes);
        const ByteView frame(bytes);
        const uint32_t number = big_endian_at(frame, 0);
        const bool has_header = number != 0 && big_endian(frame.subspan(8, 8)) == salt;
        const bool is_sound =
            has_header &&
            add_to_checksum(add_to_checksum(sums, frame.first(8), is_big_endian),
                            frame.subspan(wal_frame_header_bytes), is_big_endian) == checksum_at(frame, 16);
        broken |= !is_sound;
        commits_after_break = is_sound ? commits_after_break : 0;
        if (is_sound || (has_header && follows_lost_header)) {
            frames.emplace_back(number, offset + wal_frame_header_bytes);
        }
        if (is_sound && big_endian_at(frame, 4) != 0) {
            committed_frames = frames.size();
            unbroken_frames = broken ? unbroken_frames : frames.size();
            commits_after_break += broken ? 1 : 0;
            log_is_damaged_ |= commits_after_break >= 2;
        }
        sums = checksum_at(frame, 16);
        follows_lost_header = !has_header;
    }
    frames.resize(log_is_damaged_ ? committed_frames : unbroken_frames);
    // No sound log names a page further out, and callers take memory for each page.
    const uint64_t most = std::min<uint64_t>(count_ + log_bytes / frame_bytes, INT32_MAX);
    for (const auto& [number, offset] : frames) {
        if (number <= most) {
            offsets_in_log_[number] = offset;
            count_ = std::max(count_, number);
        }
    }
}

Bytes SqlitePages::read(uint32_t number) const {
    if (number == 0 || number > count_) {
        return Bytes(page_bytes_);
    }
    const auto logged = offsets_in_log_.find(number);
    return logged != offsets_in_log_.end()
               ? read_or_zeros(log_, logged->second, page_bytes_)
               : read_or_zeros(file_, uint64_t{number - 1} * page_bytes_, page_bytes_);
}

} // namespace lpl
