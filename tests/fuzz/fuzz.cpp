#include "fuzz.hpp"

#include <sodium.h>
#include <sys/stat.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace lpl::fuzz {
namespace {

Goal* first_goal = nullptr;

// Keys and ids come from this instead of the host, so that an input does the same each time.
uint64_t random_state = 0;

uint32_t random_u32() {
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return static_cast<uint32_t>(random_state >> 32);
}

void random_fill(void* out, size_t byte_count) {
    for (uint8_t& byte : std::span(static_cast<uint8_t*>(out), byte_count)) {
        byte = static_cast<uint8_t>(random_u32());
    }
}

void report_goals() {
    bool all_reached = true;
    for (const Goal* goal = first_goal; goal != nullptr; goal = goal->next) {
        (void)std::fprintf(stderr, "goal: %10" PRIu64 " %s\n", goal->count, goal->name);
        all_reached = all_reached && goal->count != 0;
    }
    if (!all_reached) {
        (void)std::fputs("a goal was never reached: bring the target's seeds up to date\n", stderr);
        std::_Exit(1);
    }
}

void write_seeds(const std::string& folder) {
    int number = 0;
    for (const Bytes& seed : seeds()) {
        std::FILE* file = std::fopen((folder + "/seed-" + std::to_string(number++)).c_str(), "wb");
        FUZZ_REQUIRE(file != nullptr && std::fwrite(seed.data(), 1, seed.size(), file) == seed.size());
        FUZZ_REQUIRE(std::fclose(file) == 0);
    }
}

} // namespace

void broken(const char* condition, const char* file, int line) {
    (void)std::fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, condition);
    std::abort();
}

Goal::Goal(const char* goal_name) noexcept : name(goal_name), next(first_goal) {
    first_goal = this;
}

void Reader::fill(void* out, size_t byte_count) {
    const size_t count = std::min(byte_count, rest_.size());
    if (count != 0) {
        std::memcpy(out, rest_.data(), count);
        rest_ = rest_.subspan(count);
    }
}

Bytes Reader::take(size_t byte_count) {
    Bytes bytes(std::min(byte_count, rest_.size()));
    fill(bytes.data(), bytes.size());
    return bytes;
}

Bytes Reader::blob(size_t max_bytes) {
    return take(get<uint16_t>() % (max_bytes + 1));
}

Script& Script::raw(View more) {
    bytes.insert(bytes.end(), more.begin(), more.end());
    return *this;
}

Script& Script::text(std::string_view more) {
    return raw({reinterpret_cast<const uint8_t*>(more.data()), more.size()});
}

Script& Script::section(const uint8_t* at, size_t section_bytes) {
    return put(at[0]).blob(View(at, section_bytes).subspan(LPL_SECTION_HEADER_BYTES));
}

void Draft::add(View more) {
    if (payload.size() + more.size() <= LPL_WIRE_MAX_PAYLOAD_BYTES) {
        payload.insert(payload.end(), more.begin(), more.end());
    }
}

void Draft::add_section(unsigned type, View body) {
    uint8_t header[LPL_SECTION_HEADER_BYTES];
    if (payload.size() + lpl_section_finish(header, type, body.size()) <= LPL_WIRE_MAX_PAYLOAD_BYTES) {
        add(header);
        add(body);
    }
}

void Draft::add_section(Reader& input) {
    const unsigned type = input.get<uint8_t>() % 32;
    add_section(type, input.blob(LPL_WIRE_MAX_PAYLOAD_BYTES));
}

Bytes Draft::seal(uint32_t connection_id, uint64_t sequence, const uint8_t* key) {
    Bytes packet(LPL_WIRE_HEADER_BYTES + payload.size() + LPL_WIRE_TAG_BYTES);
    std::copy(payload.begin(), payload.end(), packet.begin() + LPL_WIRE_HEADER_BYTES);
    lpl_packet_seal(packet.data(), payload.size(), connection_id, sequence, key);
    payload.clear();
    return packet;
}

} // namespace lpl::fuzz

/// Given a corpus folder, it puts the seeds there. Given only files, it is replaying them, and has no goals.
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
    using namespace lpl::fuzz;
    static randombytes_implementation repeatable{
        [] { return "repeatable"; }, random_u32, nullptr, nullptr, random_fill, nullptr};
    FUZZ_REQUIRE(randombytes_set_implementation(&repeatable) == 0 && sodium_init() >= 0);
    for (const char* argument : std::span(*argv + 1, static_cast<size_t>(*argc - 1))) {
        if (struct stat status{}; stat(argument, &status) == 0 && S_ISDIR(status.st_mode)) {
            write_seeds(argument);
            FUZZ_REQUIRE(std::atexit(report_goals) == 0);
            break;
        }
    }
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t byte_count) {
    lpl::fuzz::random_state = 0;
    lpl::fuzz::run(lpl::fuzz::Reader({bytes, byte_count}));
    return 0;
}
