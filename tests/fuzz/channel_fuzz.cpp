// Two channels, and a link that the input makes lose, repeat and reorder packets. Reliable messages must
// arrive whole, once and in order, and all of them once the link has healed.

#include "fuzz.hpp"
#include "proto/connection/channel.h"

namespace lpl::fuzz {
namespace {

enum class Op : uint8_t { queue, write, deliver, repeat, lose, read, wait, exchange, count };

Goal delivered("reliable messages delivered");
Goal resent("fragments sent again");
Goal held("packets that left a fragment held");

constexpr uint64_t channel_timeout_ns = 100'000'000;
constexpr size_t most_queued_bytes = 2 * LPL_CHANNEL_MAX_RELIABLE_BYTES + 16;

/// A part of one fixed noise, so that a message costs the harness nothing to make or to remember.
View content(size_t number, size_t size) {
    static const Bytes noise = [] {
        Bytes bytes(LPL_CHANNEL_MAX_RELIABLE_BYTES + 256);
        for (uint32_t index = 0; index < bytes.size(); ++index) {
            bytes[index] = static_cast<uint8_t>(index * index * 2654435761U >> 24);
        }
        return bytes;
    }();
    return View(noise).subspan(number % 256, size);
}

bool holds(const lpl_channel_message& message, View expected) {
    return message.size == expected.size() && std::memcmp(message.bytes, expected.data(), message.size) == 0;
}

struct End {
    ~End() { lpl_channel_free(&channel); }

    void queue(bool reliable, uint32_t size) {
        const View bytes = content(reliable ? sizes.size() : size, size);
        const lpl_channel_message message{bytes.data(), size, static_cast<uint8_t>(sizes.size()), reliable};
        if (queued_bytes + size <= most_queued_bytes &&
            lpl_channel_send(&channel, &message, most_queued_bytes) == LPL_CHANNEL_OK) {
            queued_bytes += size;
            unreliable_count += reliable ? 0 : 1;
            if (reliable) {
                sizes.push_back(size);
            }
        }
    }

    void write(size_t room_bytes, uint64_t now_ns) {
        Bytes payload(room_bytes);
        const size_t written =
            lpl_channel_write(&channel, payload.data(), room_bytes, false, now_ns, channel_timeout_ns);
        FUZZ_REQUIRE(written <= room_bytes);
        payload.resize(written);
        if (written != 0) {
            in_flight.push_back(std::move(payload));
        }
    }

    void receive(const Bytes& bytes) {
        lpl_payload payload{1, bytes.size(), {}};
        std::memcpy(payload.bytes, bytes.data(), bytes.size());
        for (size_t offset = 0; offset < payload.byte_count;) {
            lpl_section section;
            FUZZ_REQUIRE(lpl_section_next(&payload, &offset, &section) && lpl_channel_accepts(&section));
            lpl_channel_receive(&channel, &section);
        }
        held.count += channel.held_bits != 0 ? 1 : 0;
    }

    void read(const End& sender) {
        lpl_channel_message message;
        for (; lpl_channel_peek(&channel, true, &message) == LPL_CHANNEL_OK;
             ++read_count, ++delivered.count) {
            FUZZ_REQUIRE(read_count < sender.sizes.size() && message.kind == read_count % 256);
            FUZZ_REQUIRE(holds(message, content(read_count, sender.sizes[read_count])));
            lpl_channel_pop(&channel, &message);
        }
        while (lpl_channel_peek(&channel, false, &message) == LPL_CHANNEL_OK) {
            FUZZ_REQUIRE(sender.unreliable_count != 0 && holds(message, content(message.size, message.size)));
            lpl_channel_pop(&channel, &message);
        }
    }

    lpl_channel channel{};
    std::vector<uint32_t> sizes;
    size_t queued_bytes = 0;
    size_t unreliable_count = 0;
    size_t read_count = 0;
    std::vector<Bytes> in_flight;
};

/// A round trip without loss.
void exchange(End (&ends)[2], uint64_t now_ns) {
    for (int side = 0; side < 2; ++side) {
        ends[side].write(LPL_WIRE_MAX_PAYLOAD_BYTES, now_ns);
        for (const Bytes& payload : ends[side].in_flight) {
            ends[1 - side].receive(payload);
        }
        ends[side].in_flight.clear();
    }
}

} // namespace

void run(Reader input) {
    End ends[2];
    // As if the connection were old, so that the numbers wrap.
    const auto first_number = input.get<uint16_t>();
    for (End& end : ends) {
        end.channel.oldest_number = end.channel.next_number = end.channel.expected_number = first_number;
    }
    uint64_t now_ns = 0;
    while (!input.empty()) {
        const auto op = static_cast<Op>(input.get<uint8_t>() % static_cast<uint8_t>(Op::count));
        const auto flags = input.get<uint8_t>();
        const auto number = input.get<uint16_t>();
        End& from = ends[flags & 1];
        End& to = ends[~flags & 1];
        if (op == Op::queue) {
            from.queue((flags & 2) == 0, flags >= 0xfc ? 4 * (number + 1U) : number % 4096U);
        } else if (op == Op::write) {
            from.write(1 + number % LPL_WIRE_MAX_PAYLOAD_BYTES, now_ns);
        } else if (op == Op::read) {
            to.read(from);
        } else if (op == Op::wait) {
            now_ns += duration_ns(number);
        } else if (op == Op::exchange) {
            for (int round = 0; round <= number % 128 && from.channel.outgoing.size != 0; ++round) {
                exchange(ends, now_ns);
            }
        } else if (!from.in_flight.empty()) {
            const auto packet = from.in_flight.begin() + number % std::ssize(from.in_flight);
            if (op != Op::lose) {
                to.receive(*packet);
            }
            if (op != Op::repeat) {
                from.in_flight.erase(packet);
            }
        }
    }
    for (int round = 0; ends[0].channel.outgoing.size + ends[1].channel.outgoing.size != 0; ++round) {
        FUZZ_REQUIRE(round < 4000);
        now_ns += channel_timeout_ns;
        exchange(ends, now_ns);
        ends[0].read(ends[1]);
        ends[1].read(ends[0]);
    }
    for (int side = 0; side < 2; ++side) {
        ends[side].read(ends[1 - side]);
        FUZZ_REQUIRE(ends[side].read_count == ends[1 - side].sizes.size());
        resent.count += ends[side].channel.resent_fragments;
    }
}

std::vector<Bytes> seeds() {
    const auto add = [](Script& script, Op op, uint8_t flags, uint16_t number) {
        script.put(op, flags, number);
    };
    Script lossy;
    lossy.put(uint16_t{65534});
    add(lossy, Op::queue, 0, 4000);
    add(lossy, Op::queue, 3, 100);
    for (const Op fate : {Op::lose, Op::repeat, Op::deliver, Op::read, Op::wait}) {
        add(lossy, Op::write, 0, 1100);
        add(lossy, fate, 0, 0);
    }
    // The reader stops, and two of the largest messages fill its stream and then the window.
    Script stalled;
    stalled.put(uint16_t{0});
    add(stalled, Op::queue, 0xfc, 65535);
    add(stalled, Op::queue, 0xfc, 20000);
    for (int round = 0; round < 3; ++round) {
        add(stalled, Op::exchange, 0, 127);
    }
    return {lossy.bytes, stalled.bytes};
}

} // namespace lpl::fuzz
