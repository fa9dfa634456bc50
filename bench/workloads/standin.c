/* A stand-in for gcc that only finds and reads a source's headers, so that a
 * graph of 100,000 known steps can be set up in minutes. It searches as gcc
 * does, failed look-ups included. Any other use goes to the real gcc. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    const char *source = NULL, *output = NULL, *depfile = NULL, *folders[64];
    int count = 1;
    for (int i = 1; i < argc; i++) {
        if (strncmp(argv[i], "src/", 4) == 0) source = argv[i];
        if (strncmp(argv[i], "-I", 2) == 0 && count < 64) folders[count++] = argv[i] + 2;
        if (strcmp(argv[i], "-o") == 0) output = argv[i + 1];
        if (strcmp(argv[i], "-MF") == 0) depfile = argv[i + 1];
    }
    if (!source || !output || !depfile) return execvp("gcc", argv);
    char own[256], line[256], name[128], path[512];
    snprintf(own, sizeof own, "%.*s", (int)(strrchr(source, '/') - source), source);
    folders[0] = own;
    FILE *in = fopen(source, "r"), *out = fopen(output, "w"), *deps = fopen(depfile, "w");
    if (!in || !out || !deps) return 1;
    fprintf(deps, "%s: %s", output, source);
    while (fgets(line, sizeof line, in)) {
        if (sscanf(line, "#include \"%127[^\"]", name) != 1) {
            fputs(line, out);
            continue;
        }
        for (int i = 0, file = -1; file < 0; i++) {
            if (i == count) return 1;
            snprintf(path, sizeof path, "%s/%s", folders[i], name);
            if ((file = open(path, O_RDONLY)) >= 0) close(file);
        }
        fprintf(deps, " %s", path);
    }
    fputs("\n", deps);
    return 0;
}
