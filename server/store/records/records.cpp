#include "store/records/records.hpp"

#include "core/check.hpp"
#include "sim/frame_codec.hpp"
#include "world/serial/entity_bundle.hpp"

namespace lpl {
namespace {

void write_texts(ByteWriter& out, const std::vector<std::string>& texts) {
    out.number(texts.size());
    for (const std::string& text : texts) {
        out.list(text);
    }
}

// Far more than any game has, and few enough that a list of empty ones takes little memory.
constexpr size_t max_texts = size_t{1} << 20;

std::vector<std::string> read_texts(ByteReader& in) {
    const size_t count = in.count(1);
    std::vector<std::string> texts(in.require(count <= max_texts) ? count : 0);
    std::ranges::generate(texts, [&] { return in.text(); });
    return texts;
}

// Nothing for a world whose game has never renamed or dropped anything, as in format 1.
void write_keys(ByteWriter& out, const StorageKeys& keys) {
    const auto write = [&](StateKind kind, std::string_view key, std::string_view name) {
        out.put(kind);
        out.list(key);
        out.list(name);
    };
    for (const auto& [part, key] : keys.of_name) {
        write(part.kind, key, part.name);
    }
    for (const StateName& key : keys.retired) {
        write(key.kind, key.name, "");
    }
}

StorageKeys read_keys(ByteReader& in) {
    StorageKeys keys;
    for (size_t count = 0; !in.at_end() && in.require(count < max_texts); ++count) {
        const auto kind = static_cast<StateKind>(in.number(state_kind_names.size() - 1));
        const std::string key(in.text());
        if (const std::string name(in.text()); name.empty()) {
            keys.retired.insert({kind, key});
        } else {
            keys.of_name[{kind, name}] = key;
        }
    }
    return keys;
}

ByteView next_entry(ByteReader& in) {
    return in.take(in.get<uint32_t>());
}

std::unexpected<Error> malformed(const RecordId& id) {
    return fail("{} is malformed", describe(id));
}

} // namespace

bool Rules::same_step(const Rules& other) const {
    return digest() == other.digest();
}

uint64_t Rules::digest() const {
    Bytes bytes;
    ByteWriter out(bytes);
    out.put(simulation_version, tick_rate);
    write_texts(out, settings);
    write_texts(out, schema);
    for (const Plugin& plugin : plugins) {
        out.list(plugin.name);
    }
    write_keys(out, keys);
    return checksum(bytes);
}

Record to_record(Tick tick, const Rules& rules) {
    Bytes bytes;
    ByteWriter out(bytes);
    out.put(rules.simulation_version, rules.tick_rate);
    out.list(rules.release);
    write_texts(out, rules.settings);
    write_texts(out, rules.schema);
    out.number(rules.plugins.size());
    for (const auto& [name, build, has_state] : rules.plugins) {
        out.list(name);
        out.put(build, has_state);
    }
    write_keys(out, rules.keys);
    return seal({RecordKind::rules, tick}, bytes);
}

Record to_record(const Checkpoint& checkpoint) {
    Bytes bytes;
    ByteWriter(bytes).put(checkpoint);
    return seal({RecordKind::checkpoint, checkpoint.tick}, bytes);
}

Record to_record(const Page& page, const Schema& schema) {
    const RecordId id{RecordKind::page, page.tick, page.tile.key()};
    if (!page.bundle) {
        return {id};
    }
    Bytes bytes;
    ByteWriter out(bytes);
    write_bundle(out, *page.bundle, schema);
    return seal(id, bytes);
}

Result<Bytes> read_content(Store& store, const RecordId& id) {
    return then(store.read(id), [&](const Bytes& blob) { return unseal(id, blob); });
}

Result<Rules> read_rules(Store& store, Tick tick) {
    const RecordId id{RecordKind::rules, tick};
    return then(read_content(store, id), [&](const Bytes& bytes) -> Result<Rules> {
        ByteReader in(bytes);
        Rules rules{in.get<uint32_t>(), in.get<uint32_t>(), std::string(in.text()), read_texts(in),
                    read_texts(in)};
        for (size_t left = in.count(9); left != 0 && in.require(left <= max_texts); --left) {
            rules.plugins.push_back({std::string(in.text()), in.get<uint64_t>(), in.flag()});
        }
        rules.keys = read_keys(in);
        return in.finished() && rules.tick_rate != 0 ? Result<Rules>(std::move(rules)) : malformed(id);
    });
}

Result<Checkpoint> read_checkpoint(Store& store, Tick tick) {
    const RecordId id{RecordKind::checkpoint, tick};
    return then(read_content(store, id), [&](const Bytes& bytes) -> Result<Checkpoint> {
        ByteReader in(bytes);
        const auto checkpoint = in.get<Checkpoint>();
        return in.finished() && checkpoint.tick == tick && checkpoint.full_tick <= tick
                   ? Result<Checkpoint>(checkpoint)
                   : malformed(id);
    });
}

void JournalPart::add(Tick tick, const Frame& frame, std::optional<uint64_t> hash) {
    // A tick's frame is found by its place, so a gap would replay later frames in the wrong ticks.
    LPL_CHECK(count == 0 || tick == end());
    first = count++ == 0 ? tick : first;
    const size_t start = content.size();
    ByteWriter out(content);
    out.put(uint32_t{}, hash.has_value());
    if (hash) {
        out.put(*hash);
    }
    write_frame(out, frame);
    const auto length = static_cast<uint32_t>(content.size() - start - sizeof(uint32_t));
    std::memcpy(&content[start], &length, sizeof length);
}

void JournalPart::add(const JournalPart& more) {
    LPL_CHECK(count == 0 || more.first == end());
    first = count == 0 ? more.first : first;
    count += more.count;
    ByteWriter(content).raw(more.content.data(), more.content.size());
}

std::vector<ByteView> JournalPart::entries() const {
    std::vector<ByteView> all;
    for (ByteReader in(content); !in.at_end();) {
        all.push_back(next_entry(in));
    }
    return all;
}

void JournalPart::cut_after(Tick last) {
    LPL_ASSERT(last >= first);
    if (last + 1 < end()) {
        count = last + 1 - first;
        const ByteView kept = entries()[count - 1];
        content.resize(static_cast<size_t>(kept.data() - content.data()) + kept.size());
    }
}

JournalPart JournalPart::front(size_t bytes) const {
    JournalPart part{first};
    ByteReader in(content);
    for (; !in.at_end() && content.size() - in.left() < bytes; ++part.count) {
        next_entry(in);
    }
    part.content.assign(content.begin(), content.end() - static_cast<ptrdiff_t>(in.left()));
    return part;
}

void JournalPart::remove_front(const JournalPart& part) {
    LPL_ASSERT(part.first == first && part.count <= count && part.content.size() <= content.size());
    first += part.count;
    count -= part.count;
    content.erase(content.begin(), content.begin() + std::ssize(part.content));
}

Result<JournalPart> read_journal(Store& store, const RecordId& id) {
    return then(read_content(store, id), [&](Bytes content) -> Result<JournalPart> {
        JournalPart part{id.key, 0, std::move(content)};
        ByteReader in(part.content);
        // The shortest frame has ten bytes.
        for (; !in.at_end() && in.require(next_entry(in).size() > 10); ++part.count) {
        }
        return in.ok() && part.count != 0 && part.first <= id.tick && part.id() == id
                   ? Result<JournalPart>(std::move(part))
                   : malformed(id);
    });
}

} // namespace lpl
