#include "core/containers/reservation.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace lpl {

Result<Reservation> Reservation::create(size_t bytes) {
    void* data =
        mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (data == MAP_FAILED) {
        return fail(
            "cannot reserve {} MiB of address space: {} (lower world.max_entities, or lift the limit on "
            "address space or overcommit)",
            bytes >> 20, std::strerror(errno));
    }
    if (constexpr size_t small_bytes = size_t{2} << 20; bytes > small_bytes) {
        madvise(static_cast<std::byte*>(data) + small_bytes, bytes - small_bytes, MADV_HUGEPAGE);
    }
    Reservation reservation;
    reservation.data_ = static_cast<std::byte*>(data);
    reservation.bytes_ = bytes;
    return reservation;
}

Reservation Reservation::extend(size_t wanted_bytes, size_t least_bytes) {
    for (const size_t bytes : {wanted_bytes, least_bytes}) {
        if (Result<Reservation> more = create(bytes)) {
            madvise(more->data(), bytes, MADV_HUGEPAGE);
            return std::move(*more);
        }
    }
    (void)std::fputs(
        "lplserverd: the world has outgrown its address space (lift the limit on address space or "
        "overcommit)\n",
        stderr);
    std::_Exit(EXIT_FAILURE);
}

Reservation::~Reservation() {
    if (data_ != nullptr) {
        munmap(data_, bytes_);
    }
}

} // namespace lpl
