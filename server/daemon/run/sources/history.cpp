#include "daemon/run/sources/history.hpp"

#include "daemon/output/console.hpp"
#include "store/folder.hpp"

namespace lpl {

Result<History> open_history(const std::string& path, const PlaybackOptions& range) {
    return then(open_to_read(path), [&](std::unique_ptr<Store> store) -> Result<History> {
        Result<Extent> extent = read_extent(*store);
        if (!extent) {
            return fail("cannot read '{}': {}", path, extent.error().message);
        }
        if (extent->torn_tail) {
            print_error(fmt::format("lplserverd: '{}': left out the torn end of the journal: {}", path,
                                    extent->torn_tail->message));
        }
        const Tick first = range.from.value_or(extent->first);
        const Tick last = range.to.value_or(extent->last);
        if (first > last || first < extent->first || last > extent->last) {
            return fail("'{}' has the ticks {} to {}, not {} to {}", path, extent->first, extent->last, first,
                        last);
        }
        return History{std::move(store), std::move(*extent), first, last};
    });
}

} // namespace lpl
