#include "store/simulated_disk.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <utility>
#include <vector>

namespace lpl::test {
namespace {

constexpr size_t sector_bytes = 512;

struct Image {
    std::string synced;
    std::vector<std::pair<size_t, std::string>> writes;
};

SimulatedDisk* disk = nullptr;
sqlite3_vfs* real_vfs = nullptr;
sqlite3_vfs vfs;
std::map<std::string, Image> images;

/// An open file is the real one, with a copy of its methods of which two are ours.
struct Opened {
    const sqlite3_io_methods* real;
    sqlite3_io_methods methods;
    std::string path;
};
std::map<sqlite3_file*, Opened> opened;

std::string contents(const std::string& path) {
    std::error_code error;
    const auto size = std::filesystem::file_size(path, error);
    std::string bytes(error ? 0 : size, '\0');
    std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
    return bytes;
}

void overwrite(std::string& bytes, size_t offset, std::string_view with) {
    bytes.resize(std::max(bytes.size(), offset + with.size()));
    bytes.replace(offset, with.size(), with);
}

int write_file(sqlite3_file* file, const void* bytes, int count, sqlite3_int64 offset) {
    const Opened& own = opened.at(file);
    if (disk->before_each) {
        disk->before_each();
    }
    if (sqlite3_int64 size = 0;
        disk->full && own.real->xFileSize(file, &size) == SQLITE_OK && offset + count > size) {
        return SQLITE_FULL;
    }
    images[own.path].writes.emplace_back(offset, std::string(static_cast<const char*>(bytes), count));
    return own.real->xWrite(file, bytes, count, offset);
}

int sync_file(sqlite3_file* file, int /*flags*/) {
    const Opened& own = opened.at(file);
    if (disk->before_each) {
        disk->before_each();
    }
    Image& image = images[own.path];
    for (const auto& [offset, bytes] : std::exchange(image.writes, {})) {
        overwrite(image.synced, offset, bytes);
    }
    sqlite3_int64 size = 0;
    own.real->xFileSize(file, &size);
    image.synced.resize(size);
    return SQLITE_OK;
}

int open_file(sqlite3_vfs*, const char* path, sqlite3_file* file, int flags, int* flags_used) {
    // Before SQLite has locks on it, which closing any descriptor of the file would drop.
    if (path != nullptr && !images.contains(path)) {
        images[path] = {contents(path), {}};
    }
    const int status = real_vfs->xOpen(real_vfs, path, file, flags, flags_used);
    if (status == SQLITE_OK && path != nullptr) {
        Opened& own = opened[file] = {file->pMethods, *file->pMethods, path};
        own.methods.xWrite = write_file;
        own.methods.xSync = sync_file;
        file->pMethods = &own.methods;
    }
    return status;
}

int delete_file(sqlite3_vfs*, const char* path, int syncs) {
    images.erase(path);
    return real_vfs->xDelete(real_vfs, path, syncs);
}

} // namespace

SimulatedDisk::SimulatedDisk() {
    disk = this;
    real_vfs = sqlite3_vfs_find(nullptr);
    vfs = *real_vfs;
    vfs.zName = "simulated";
    vfs.xOpen = open_file;
    vfs.xDelete = delete_file;
    sqlite3_vfs_register(&vfs, 1);
}

SimulatedDisk::~SimulatedDisk() {
    sqlite3_vfs_unregister(&vfs);
    sqlite3_vfs_register(real_vfs, 1);
    images.clear();
    opened.clear();
    disk = nullptr;
}

void SimulatedDisk::cut_power(const std::string& from, const std::string& to, Random& random) {
    std::filesystem::create_directories(to);
    const uint32_t tenths_kept = random.below(3) == 0 ? 0 : random.below(11);
    for (const auto& [path, image] : images) {
        if (!path.starts_with(from + "/world.db") || path.contains("unfinished")) {
            continue;
        }
        std::string bytes = image.synced;
        for (const auto& [offset, written] : image.writes) {
            for (size_t done = 0, count = 0; done < written.size(); done += count) {
                count = std::min(written.size() - done, sector_bytes - (offset + done) % sector_bytes);
                if (random.below(10) < tenths_kept) {
                    overwrite(bytes, offset + done, std::string_view(written).substr(done, count));
                }
            }
        }
        std::ofstream(to + path.substr(from.size()), std::ios::binary) << bytes;
    }
}

} // namespace lpl::test
