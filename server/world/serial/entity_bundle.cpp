#include "world/serial/entity_bundle.hpp"

#include "world/hash.hpp"

namespace lpl {

uint32_t EntityBundle::size() const {
    uint32_t count = 0;
    for (const Rows& some : rows) {
        count += some.size();
    }
    return count;
}

uint64_t EntityBundle::hash(const Schema& schema) const {
    uint64_t sum = relations.hash();
    for (const Rows& some : rows) {
        sum += hash_chunk(some.chunk(), schema);
    }
    return sum;
}

void write_bundle(ByteWriter& out, const EntityBundle& bundle, const Schema& schema) {
    write_rows(out, bundle.rows, schema);
    bundle.relations.save(out);
}

Result<EntityBundle> read_bundle(ByteReader& in, const RowConfiguration& configuration) {
    EntityBundle bundle;
    if (Result<> read = read_rows(in, configuration, bundle.rows); !read) {
        return std::unexpected(read.error());
    }
    bundle.relations.restore(in);
    if (!in.ok() || !relations_fit(bundle.relations, bundle.rows)) {
        return fail("its names and attachments do not fit its entities");
    }
    return bundle;
}

bool relations_fit(const Relations& relations, std::span<const Rows> rows) {
    const bool any = relations.entry_count() != 0;
    size_t found = 0;
    for (const Rows& some : rows) {
        for (uint32_t row = 0; row < some.size(); ++row) {
            const EntityId id = some.chunk()[column::id][row];
            const uint32_t links = any ? link_traits(relations, id) : 0;
            if ((some.chunk()[column::traits][row] & (trait::attached | trait::parent)) != links) {
                return false;
            }
            found += (links != 0 ? 1 : 0) + (any && !relations.name_of(id).empty() ? 1 : 0);
        }
    }
    return found == relations.entry_count();
}

} // namespace lpl
