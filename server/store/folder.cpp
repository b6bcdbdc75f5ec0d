#include "store/folder.hpp"

#include "store/sqlite/sqlite_store.hpp"

#include <cerrno>
#include <fcntl.h>
#include <filesystem>
#include <sys/file.h>
#include <sys/stat.h>

namespace lpl {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view world_file = "world.db";
constexpr std::string_view unfinished_suffix = ".unfinished-";

std::unexpected<Error> system_failure(std::string_view verb, const std::string& path) {
    return fail("cannot {} '{}': {}", verb, path, std::strerror(errno));
}

Result<> sync_folder_of(const std::string& path) {
    std::error_code ignored;
    const std::string folder = fs::absolute(path, ignored).lexically_normal().parent_path();
    const Descriptor opened(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    // A folder that may only be passed through cannot be synced by us.
    return !opened || fsync(opened.get()) == 0 ? Result<>() : system_failure("sync", folder);
}

Result<> make_folders(const fs::path& path) {
    if (std::error_code ignored; path.empty() || fs::is_directory(path, ignored)) {
        return {};
    }
    if (path.filename().empty()) {
        return make_folders(path.parent_path());
    }
    return then(make_folders(path.parent_path()), [&]() -> Result<> {
        if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) {
            return system_failure("make the folder", path);
        }
        return sync_folder_of(path);
    });
}

bool is_there(const std::string& path) {
    struct stat status{};
    return lstat(path.c_str(), &status) == 0 || errno != ENOENT;
}

} // namespace

Result<WorldFolder> WorldFolder::claim(const std::string& path) {
    if (Result<> made = make_folders(path); !made) {
        return std::unexpected(made.error());
    }
    // The folder itself is locked, so there is no lock file that someone could tidy away.
    WorldFolder folder;
    folder.file_ = fs::path(path) / world_file;
    folder.lock_ = Descriptor(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!folder.lock_) {
        return system_failure("open the folder", path);
    }
    if (flock(folder.lock_.get(), LOCK_EX | LOCK_NB) != 0) {
        return errno == EWOULDBLOCK
                   ? fail("another lplserverd is using '{}' (give each its own storage.dir)", path)
                   : system_failure("lock", path);
    }
    std::error_code error;
    for (fs::directory_iterator file(path, error); !error && file != fs::directory_iterator();
         file.increment(error)) {
        if (const std::string name = file->path().filename();
            name.starts_with(world_file) && name.contains(unfinished_suffix)) {
            fs::remove(file->path(), error);
        }
    }
    return then(finish_replacement(folder.file_), [&] { return std::move(folder); });
}

bool WorldFolder::seems_to_have_world(const std::string& path) {
    std::error_code ignored;
    return fs::exists(fs::path(path) / world_file, ignored);
}

Result<bool> WorldFolder::has_world() const {
    std::error_code error;
    // SQLite would take an empty file for a new database, and delete its log.
    const bool has_file = is_there(file_);
    if (has_file ? fs::file_size(file_, error) == 0 : is_there(file_ + "-wal")) {
        return fail("'{}' is {} (restore a backup, or empty the folder to start a new world)", file_,
                    has_file ? "empty" : "missing, and its log is there");
    }
    return has_file;
}

Result<> create_store(const std::string& path, FunctionRef<Result<>(Store&)> fill, uint32_t format) {
    if (is_there(path) || is_there(path + "-wal")) {
        return fail("'{}' exists already, and is left as it is", is_there(path) ? path : path + "-wal");
    }
    std::string unfinished = path + std::string(unfinished_suffix) + "XXXXXX";
    const Descriptor file(mkostemp(unfinished.data(), O_CLOEXEC));
    if (!file) {
        return system_failure("create", path);
    }
    Result<> done = then(open_sqlite(unfinished, Access::create, {}, format),
                         [&](const std::unique_ptr<Store>& store) { return fill(*store); });
    if (done && fsync(file.get()) != 0) {
        done = system_failure("write", path);
    }
    done = then(done, [&] { return move_into_place(unfinished, path); });
    if (!done) {
        unlink(unfinished.c_str());
    }
    return done;
}

Result<> move_into_place(const std::string& from, const std::string& to) {
    // Network file systems do not take the flag.
    if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) != 0 &&
        (errno != EINVAL || is_there(to) || rename(from.c_str(), to.c_str()) != 0)) {
        return system_failure("create", to);
    }
    return sync_folder_of(to);
}

std::string replacement_of(const std::string& file) {
    return file + ".rebuilt";
}

std::string folder_for_original(const std::string& file) {
    for (uint64_t number = 1;; ++number) {
        const fs::path folder = fs::path(file).parent_path() / fmt::format("original-{}", number);
        std::error_code error;
        // A folder that root has made cannot be looked into, and is passed over.
        if (!fs::exists(folder, error) || (!fs::exists(folder / world_file, error) && !error)) {
            return folder;
        }
    }
}

Result<> finish_replacement(const std::string& file) {
    const std::string replacement = replacement_of(file);
    if (std::error_code ignored; !fs::exists(replacement, ignored)) {
        return {};
    }
    Result<> done;
    if (struct stat original{}; stat(file.c_str(), &original) == 0) {
        // Root may be repairing the world of a service.
        if (geteuid() == 0 && chown(replacement.c_str(), original.st_uid, original.st_gid) != 0) {
            return system_failure("set the owner of", replacement);
        }
        const fs::path folder = folder_for_original(file);
        const std::string kept = folder / world_file;
        done = make_folders(folder);
        // The log goes first, since SQLite would lay it over the new file.
        if (done && is_there(file + "-wal")) {
            done = rename((file + "-wal").c_str(), (kept + "-wal").c_str()) == 0
                       ? sync_folder_of(file)
                       : system_failure("move", file + "-wal");
        }
        done = then(done, [&] { return move_into_place(file, kept); });
    }
    unlink((file + "-shm").c_str());
    return then(done, [&] { return move_into_place(replacement, file); });
}

Result<> copy_original(const std::string& file, const std::string& folder) {
    const std::string kept = fs::path(folder) / world_file;
    const std::string unfinished = file + std::string(unfinished_suffix) + "copy";
    const auto copy = [&](const std::string& from, const std::string& to) -> Result<> {
        std::error_code error;
        if (!fs::copy_file(from, unfinished, fs::copy_options::overwrite_existing, error)) {
            return fail("cannot copy '{}': {}", from, error.message());
        }
        const Descriptor copied(open(unfinished.c_str(), O_RDONLY | O_CLOEXEC));
        return fsync(copied.get()) == 0 ? move_into_place(unfinished, to) : system_failure("write", to);
    };
    // A copy that was cut short may have left its log.
    unlink((kept + "-wal").c_str());
    Result<> done = make_folders(folder);
    if (done && is_there(file + "-wal")) {
        done = copy(file + "-wal", kept + "-wal");
    }
    done = then(done, [&] { return copy(file, kept); });
    unlink(unfinished.c_str());
    return done;
}

Result<std::unique_ptr<Store>> open_to_read(const std::string& path) {
    std::error_code error;
    const bool is_folder = fs::is_directory(path, error);
    const std::string file = is_folder ? (fs::path(path) / world_file).string() : path;
    if (is_folder && !is_there(file)) {
        return fail("there is no world in '{}'", path);
    }
    // file_size() also fails for a pipe or a device.
    if (fs::file_size(file, error) == 0 || error) {
        return fail("cannot read '{}': {}", file, error ? error.message() : "it is empty");
    }
    return open_sqlite(file, Access::read);
}

} // namespace lpl
