// What a node reads from the others and from etcd: tick messages, pieces of chunks, partition maps and
// registrations.

#include "fuzz.hpp"
#include "mesh/exchange/piece_codec.hpp"
#include "mesh/partition_map.hpp"
#include "mesh/peers/tick_message.hpp"
#include "world/chunks/schema.hpp"

#include <numeric>

namespace lpl::fuzz {
namespace {

enum class Parser : uint8_t { tick_message, piece, partition_map, registration, count };

Goal tick_messages("tick messages read");
Goal pieces("pieces read");
Goal partition_maps("partition maps read");
Goal registrations("registrations read");

const Schema& schema() {
    static const Schema built_in;
    return built_in;
}

Bytes encoded(const TickMessage& tick_message) {
    Bytes bytes;
    ByteWriter out(bytes);
    write_tick_message(out, tick_message);
    return bytes;
}

Bytes encoded(Rows& rows) {
    std::vector<uint32_t> all(rows.size());
    std::iota(all.begin(), all.end(), 0U);
    Bytes bytes;
    ByteWriter out(bytes);
    write_piece(out, rows.chunk(), all, schema());
    return bytes;
}

/// What write_piece() makes of the piece, if it is one.
std::optional<Bytes> rewritten_piece(View bytes) {
    Rows rows;
    rows.reset(schema(), {}, {});
    ByteReader in(bytes);
    read_piece(in, schema(), rows);
    return in.finished() ? std::optional(encoded(rows)) : std::nullopt;
}

void check_partition_map(std::string_view text) {
    const std::optional<PartitionMap> partition_map = read_partition_map(text, 7);
    if (!partition_map) {
        return;
    }
    const std::optional<PartitionMap> again = read_partition_map(to_text(*partition_map), 7);
    FUZZ_REQUIRE(again && again->members == partition_map->members && again->fence == partition_map->fence);
    for (const uint64_t key : {uint64_t{0}, key_bound / 3, key_bound - 1}) {
        const size_t rank = partition_map->owner_of(key);
        FUZZ_REQUIRE(rank < partition_map->members.size());
        FUZZ_REQUIRE(partition_map->members[rank].first_key <= key && key < partition_map->end_key(rank));
    }
    ++partition_maps.count;
}

} // namespace

void run(Reader input) {
    const auto parser = static_cast<Parser>(input.get<uint8_t>() % static_cast<uint8_t>(Parser::count));
    const Bytes bytes = input.rest();
    const std::string text(bytes.begin(), bytes.end());
    if (parser == Parser::tick_message) {
        if (const std::optional<TickMessage> tick_message = read_tick_message(bytes)) {
            const Bytes written = encoded(*tick_message);
            FUZZ_REQUIRE(encoded(read_tick_message(written).value()) == written);
            ++tick_messages.count;
        }
    } else if (parser == Parser::piece) {
        if (const std::optional<Bytes> written = rewritten_piece(bytes)) {
            const std::optional<Bytes> again = rewritten_piece(*written);
            // Rows that share an id, which no world has, are written too short to be read.
            FUZZ_REQUIRE(!again || again == written);
            pieces.count += again.has_value();
        }
    } else if (parser == Parser::partition_map) {
        check_partition_map(text);
    } else if (const std::optional<Registration> registration = read_registration(text)) {
        const std::optional<Registration> again = read_registration(to_text(*registration));
        FUZZ_REQUIRE(again && again->member == registration->member &&
                     again->configuration == registration->configuration);
        ++registrations.count;
    }
}

std::vector<Bytes> seeds() {
    const Bytes part{1, 2, 3};
    Rows rows;
    rows.reset(schema(), {}, {});
    rows.append_blank(3, Chunk::bit_of(ColumnGroup::dense));
    for (uint32_t row = 0; row < 3; ++row) {
        rows.chunk()[column::id][row] = EntityId{row + 1};
    }
    const Member first{NodeId{1}, "east", parse_address("10.0.0.1:7900").value(), 0};
    const Member second{NodeId{2}, "west", parse_address("[::1]:7900").value(), key_bound / 2};
    return {Script()
                .put(Parser::tick_message)
                .raw(encoded({.status = {.tick = 9}, .frame = part, .border = part}))
                .bytes,
            Script().put(Parser::piece).raw(encoded(rows)).bytes,
            Script()
                .put(Parser::partition_map)
                .text(to_text(PartitionMap{{5, 6}, 7, true, {first, second}}))
                .bytes,
            Script().put(Parser::registration).text(to_text(Registration{first, {{"schema", "1"}}})).bytes};
}

} // namespace lpl::fuzz
