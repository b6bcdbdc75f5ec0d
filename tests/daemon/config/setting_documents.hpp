#pragma once

#include <string>
#include <vector>

namespace lpl::test {

/// A file of the source tree that is generated from the table of settings.
struct SettingDocument {
    std::string path;
    std::string actual;
    /// The hand-written start of `actual`, and then what the table gives.
    std::string wanted;
};

/// config/lplserverd.toml and docs/configuration.md.
[[nodiscard]] std::vector<SettingDocument> setting_documents();

} // namespace lpl::test
