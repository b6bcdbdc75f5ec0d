#include "plugin_host/library.hpp"

#include "core/host/descriptor.hpp"
#include "core/parsing/spelling.hpp"
#include "plugin_host/abi.hpp"
#include "plugin_host/call_tracking.hpp"

#include <fmt/format.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <filesystem>
#include <fstream>
#include <link.h>
#include <ranges>
#include <sys/mman.h>
#include <sys/sendfile.h>

namespace lpl {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_name_bytes = 31;
constexpr const char* entry_symbol = "lpl_plugin_entry";

std::vector<std::string> plugin_folders() {
    std::vector<std::string> folders;
    for (const auto part : text_of(std::getenv("LPL_PLUGIN_PATH")) | std::views::split(':')) {
        if (!part.empty()) {
            folders.emplace_back(part.begin(), part.end());
        }
    }
    std::error_code error;
    if (const fs::path program = fs::read_symlink("/proc/self/exe", error); !error) {
        folders.push_back((program.parent_path() / LPL_PLUGINS_FROM_BIN).lexically_normal());
    }
    return folders;
}

Result<std::string> find_by_name(const std::string& name) {
    const std::vector<std::string> folders = plugin_folders();
    for (const std::string& folder : folders) {
        std::error_code ignored;
        if (const fs::path path = fs::path(folder) / (name + ".so"); fs::exists(path, ignored)) {
            return path.string();
        }
    }
    const std::vector<std::string> installed = installed_plugins();
    const std::vector<std::string_view> names(installed.begin(), installed.end());
    return fail("there is no {}.so in {}{}", name, fmt::join(folders, " or "),
                names.empty() ? "" : fmt::format(" (did you mean '{}'?)", nearest_name(name, names)));
}

// The loader maps what the headers promise, and dies of SIGBUS where the file ends early.
bool is_cut_short(const std::string& path, uint64_t file_bytes) {
    std::ifstream file(path, std::ios::binary);
    const auto read = [&](auto& record) {
        return !!file.read(reinterpret_cast<char*>(&record), sizeof record);
    };
    ElfW(Ehdr) header{};
    if (!read(header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_phentsize != sizeof(ElfW(Phdr))) {
        return false;
    }
    file.seekg(static_cast<std::streamoff>(header.e_phoff));
    for (unsigned index = 0; index < header.e_phnum; ++index) {
        if (ElfW(Phdr) segment{}; !read(segment) || segment.p_offset + segment.p_filesz > file_bytes) {
            return true;
        }
    }
    return false;
}

Result<lpl_plugin> open_file(const std::string& path) {
    std::error_code error;
    const uint64_t file_bytes = fs::file_size(path, error);
    if (error) {
        return fail("cannot read '{}': {}", path, error.message());
    }
    if (is_cut_short(path, file_bytes)) {
        return fail("'{}' is cut short (is it still being copied?)", path);
    }
    // The library is never closed: a thread or an exit handler of the plugin's might outlive us.
    void* library = dlopen(fs::absolute(path, error).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
        return fail("cannot load it: {}", dlerror());
    }
    const auto* given = static_cast<const lpl_plugin*>(dlsym(library, entry_symbol));
    if (given == nullptr) {
        return fail("'{}' has no symbol {} (define it with LPL_PLUGIN)", path, entry_symbol);
    }
    if (given->abi > LPL_PLUGIN_ABI) {
        return fail(
            "it was built for plugin ABI {}, and this server has {} (upgrade the server, or rebuild the "
            "plugin against its headers)",
            given->abi, LPL_PLUGIN_ABI);
    }
    const std::optional<lpl_plugin> entry = read_sized(given);
    if (!entry || entry->abi == 0) {
        return fail("its entry does not start with LPL_PLUGIN_HEAD");
    }
    if (const std::string_view fault = name_fault(text_of(entry->name)); !fault.empty()) {
        return fail("its name '{}' {}", text_of(entry->name), fault);
    }
    if (entry->setup == nullptr) {
        return fail("its entry has no setup function");
    }
    return *entry;
}

// The original must have been loaded, since the libraries that it needs may be found from its folder.
Result<lpl_plugin> open_copy(const std::string& path) {
    const Descriptor original(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    // The descriptor is never closed, or the next copy would get its name and be taken for it.
    const int copy = memfd_create("lpl-plugin", MFD_CLOEXEC);
    ssize_t copied = original && copy >= 0 ? 1 : -1;
    while (copied > 0) {
        copied = sendfile(copy, original.get(), nullptr, INT32_MAX);
    }
    return copied == 0 ? open_file(fmt::format("/proc/self/fd/{}", copy))
                       : fail("cannot copy '{}': {}", path, std::strerror(errno));
}

} // namespace

std::string_view name_fault(std::string_view name) {
    const auto is_letter = [](char c) { return c >= 'a' && c <= 'z'; };
    const auto is_allowed = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9') || c == '_'; };
    if (name.empty() || !is_letter(name.front()) || !std::ranges::all_of(name, is_allowed)) {
        return "must be a lower-case letter followed by such letters, digits and '_'";
    }
    return name.size() > max_name_bytes ? "must be at most 31 bytes" : "";
}

std::vector<std::string> installed_plugins() {
    std::vector<std::string> names;
    for (const std::string& folder : plugin_folders()) {
        std::error_code error;
        for (fs::directory_iterator file(folder, error); !error && file != fs::directory_iterator();
             file.increment(error)) {
            if (std::string name = file->path().stem();
                file->path().extension() == ".so" && name_fault(name).empty()) {
                names.push_back(std::move(name));
            }
        }
    }
    std::ranges::sort(names);
    names.erase(std::unique(names.begin(), names.end()), names.end());
    return names;
}

std::string file_of(const lpl_plugin& entry) {
    Dl_info found{};
    return dladdr(reinterpret_cast<const void*>(entry.setup), &found) != 0 ? found.dli_fname : "";
}

Result<lpl_plugin> open_plugin(const std::string& name_or_path, bool apart) {
    const PluginCall running(CallSite::of(name_or_path, "the loading of its file", CallSite::Kind::brief));
    const bool is_path = name_or_path.find_first_of("./") != std::string::npos;
    Result<lpl_plugin> entry =
        is_path ? open_file(name_or_path) : then(find_by_name(name_or_path), open_file);
    if (entry && !is_path && name_or_path != entry->name) {
        entry = fail("its entry calls it '{}' (rename the file, or load it by its path)", entry->name);
    }
    if (entry && apart) {
        entry = open_copy(file_of(*entry));
    }
    return entry ? entry : fail("plugin '{}': {}", name_or_path, entry.error().message);
}

} // namespace lpl
