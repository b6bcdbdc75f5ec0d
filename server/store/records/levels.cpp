#include "store/records/levels.hpp"

#include "store/records/batch_writer.hpp"
#include "store/records/records.hpp"

#include <algorithm>

namespace lpl {
namespace {

// Small enough that a write of the journal, or a mesh's fence, never waits long behind one.
constexpr size_t level_part_bytes = size_t{1} << 20;

RecordId level_part(uint64_t hash, uint64_t number) {
    return {RecordKind::level, number, hash};
}

// Hands over the content of each part after the first.
Result<> read_level_parts(Store& store, uint64_t hash, FunctionRef<void(ByteView)> take) {
    return then(read_content(store, level_part(hash, 0)), [&](const Bytes& head) {
        ByteReader in(head);
        const uint64_t count = in.number(UINT32_MAX);
        Result<> done = in.finished() ? Result<>() : fail("{} is malformed", describe(level_part(hash, 0)));
        for (uint64_t number = 1; done && number <= count; ++number) {
            done =
                then(read_content(store, level_part(hash, number)), [&](const Bytes& part) { take(part); });
        }
        return done;
    });
}

Result<> write_level_parts(Store& store, const Level& level) {
    BatchWriter writer(store);
    for (Record& record : to_records(level)) {
        writer.add(std::move(record));
    }
    return writer.finish();
}

} // namespace

std::deque<Record> to_records(const Level& level) {
    std::deque<Record> records;
    if (level.hash() == 0) {
        return records;
    }
    const Bytes cooked = write_cooked(level);
    for (size_t first = 0; first < cooked.size(); first += level_part_bytes) {
        const ByteView part =
            ByteView(cooked).subspan(first, std::min(level_part_bytes, cooked.size() - first));
        records.push_back(seal(level_part(level.hash(), records.size() + 1), part));
    }
    Bytes head;
    ByteWriter(head).number(records.size());
    records.push_back(seal(level_part(level.hash(), 0), head));
    return records;
}

Result<bool> has_level(Store& store, uint64_t hash) {
    if (hash == 0) {
        return true;
    }
    return then(store.list({RecordKind::level, 0, 0}), [&](const std::vector<Listed>& heads) {
        return std::ranges::find(heads, level_part(hash, 0), &Listed::id) != heads.end();
    });
}

Result<> check_level(Store& store, uint64_t hash) {
    return hash == 0 ? Result<>() : read_level_parts(store, hash, [](ByteView) {});
}

Result<> write_level(Store& store, const Level& level) {
    return then(has_level(store, level.hash()),
                [&](bool is_there) { return is_there ? Result<>() : write_level_parts(store, level); });
}

Result<> mend_level(Store& store, const Level& level, const StoreLog& log) {
    const Result<> sound = then(has_level(store, level.hash()), [&](bool is_there) {
        return is_there ? check_level(store, level.hash()) : Result<>();
    });
    if (sound) {
        return {};
    }
    log.warning(fmt::format("{}; the level is written again from the scene", sound.error().message));
    return write_level_parts(store, level);
}

Result<std::shared_ptr<const Level>> read_level(Store& store, uint64_t hash,
                                                const std::shared_ptr<const Level>& known) {
    if (hash == known->hash() || hash == 0) {
        return hash == known->hash() ? known : Level::flat();
    }
    Bytes cooked;
    const Result<> read = read_level_parts(
        store, hash, [&](ByteView part) { cooked.insert(cooked.end(), part.begin(), part.end()); });
    Result<std::shared_ptr<const Level>> level = then(read, [&] { return read_cooked(cooked); });
    if (!level || (*level)->hash() != hash) {
        return fail("cannot read the level {:016x}: {}", hash,
                    level ? "it is another" : level.error().message);
    }
    return level;
}

Result<std::vector<Listed>> list_level_uses(Store& store, Tick first, Tick last) {
    return then(store.list({RecordKind::level_use, 0, last}), [&](std::vector<Listed> uses) {
        const auto later =
            std::ranges::upper_bound(uses, first, {}, [](const Listed& use) { return use.id.tick; });
        uses.erase(uses.begin(), later == uses.begin() ? later : later - 1);
        return uses;
    });
}

} // namespace lpl
