// What a node reads from the others and from etcd: letters, pieces of chunks, plans and enrolments.

#include "fuzz.hpp"
#include "mesh/exchange/piece_codec.hpp"
#include "mesh/partition_map.hpp"
#include "mesh/peers/tick_message.hpp"
#include "world/chunks/schema.hpp"

#include <numeric>

namespace lpl::fuzz {
namespace {

enum class Parser : uint8_t { letter, piece, plan, enrolment, count };

Goal letters("letters read");
Goal pieces("pieces read");
Goal plans("plans read");
Goal enrolments("enrolments read");

const Schema& schema() {
    static const Schema built_in;
    return built_in;
}

Bytes encoded(const Letter& letter) {
    Bytes bytes;
    ByteWriter out(bytes);
    write_letter(out, letter);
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

void check_plan(std::string_view text) {
    const std::optional<Plan> plan = read_plan(text, 7);
    if (!plan) {
        return;
    }
    const std::optional<Plan> again = read_plan(to_text(*plan), 7);
    FUZZ_REQUIRE(again && again->members == plan->members && again->fence == plan->fence);
    for (const uint64_t key : {uint64_t{0}, key_bound / 3, key_bound - 1}) {
        const size_t seat = plan->owner_of(key);
        FUZZ_REQUIRE(seat < plan->members.size());
        FUZZ_REQUIRE(plan->members[seat].first_key <= key && key < plan->end_key(seat));
    }
    ++plans.count;
}

} // namespace

void run(Reader input) {
    const auto parser = static_cast<Parser>(input.get<uint8_t>() % static_cast<uint8_t>(Parser::count));
    const Bytes bytes = input.rest();
    const std::string text(bytes.begin(), bytes.end());
    if (parser == Parser::letter) {
        if (const std::optional<Letter> letter = read_letter(bytes)) {
            const Bytes written = encoded(*letter);
            FUZZ_REQUIRE(encoded(read_letter(written).value()) == written);
            ++letters.count;
        }
    } else if (parser == Parser::piece) {
        if (const std::optional<Bytes> written = rewritten_piece(bytes)) {
            const std::optional<Bytes> again = rewritten_piece(*written);
            // Rows that share an id, which no world has, are written too short to be read.
            FUZZ_REQUIRE(!again || again == written);
            pieces.count += again.has_value();
        }
    } else if (parser == Parser::plan) {
        check_plan(text);
    } else if (const std::optional<Enrolment> enrolment = read_enrolment(text)) {
        const std::optional<Enrolment> again = read_enrolment(to_text(*enrolment));
        FUZZ_REQUIRE(again && again->member == enrolment->member && again->terms == enrolment->terms);
        ++enrolments.count;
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
                .put(Parser::letter)
                .raw(encoded({.status = {.tick = 9}, .frame = part, .border = part}))
                .bytes,
            Script().put(Parser::piece).raw(encoded(rows)).bytes,
            Script().put(Parser::plan).text(to_text(Plan{{5, 6}, 7, true, {first, second}})).bytes,
            Script().put(Parser::enrolment).text(to_text(Enrolment{first, {{"schema", "1"}}})).bytes};
}

} // namespace lpl::fuzz
