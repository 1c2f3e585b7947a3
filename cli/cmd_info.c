#include <inttypes.h>

#include "cli.h"
#include "streams.h"
#include "warnings.h"

typedef struct {
    const char *path;
    evf_recording_info info;
    evf_summary summary;
    const evf_side_stream *streams;
    size_t stream_count;
} report;

static uint64_t duration_us(const evf_summary *summary) {
    return (uint64_t)summary->t_max - (uint64_t)summary->t_min;
}

static double events_per_second(const evf_summary *summary) {
    return (double)summary->events / (double)duration_us(summary) * 1e6;
}

static void json_count(const char *key, uint64_t value, bool known) {
    printf(known ? "  \"%s\": %" PRIu64 ",\n" : "  \"%s\": null,\n", key, value);
}

static void json_time(const char *key, int64_t value, bool known) {
    printf(known ? "  \"%s\": %" PRId64 ",\n" : "  \"%s\": null,\n", key, value);
}

static void json_text(const char *key, const char *value) {
    printf("  \"%s\": ", key);
    cli_json_string(stdout, value);
    puts(",");
}

static void json_warning(void *user, const char *message) {
    const char **separator = user;
    fputs(*separator, stdout);
    cli_json_string(stdout, message);
    *separator = ", ";
}

static void json_streams(const report *self) {
    printf("  \"streams\": [");
    for (size_t i = 0; i < self->stream_count; i++) {
        const evf_side_stream *stream = &self->streams[i];
        printf("%s\n    {\"name\": ", i ? "," : "");
        cli_json_string(stdout, stream->name);
        printf(", \"kind\": \"%s\", \"type\": ", evf_side_kind_name(stream->kind));
        cli_json_string(stdout, stream->type);
        printf(", \"count\": %" PRIu64 "}", stream->count);
    }
    puts(self->stream_count ? "\n  ]," : "],");
}

static void print_json(const report *self) {
    const evf_summary *summary = &self->summary;
    const bool any = summary->events > 0;
    puts("{");
    json_text("path", self->path);
    json_text("format", evf_format_name(self->info.format));
    json_text("details", self->info.details);
    json_count("width", self->info.width, self->info.width > 0);
    json_count("height", self->info.height, self->info.height > 0);
    json_count("events", summary->events, true);
    json_count("on_events", summary->on_events, true);
    json_time("first_t_us", summary->first_t, any);
    json_time("last_t_us", summary->last_t, any);
    json_time("min_t_us", summary->t_min, any);
    json_time("max_t_us", summary->t_max, any);
    json_count("duration_us", duration_us(summary), true);
    if (duration_us(summary) > 0)
        printf("  \"events_per_second\": %.10g,\n", events_per_second(summary));
    else
        puts("  \"events_per_second\": null,");
    json_count("max_x", summary->x_max, any);
    json_count("max_y", summary->y_max, any);
    json_count("triggers", summary->triggers, true);
    json_count("longest_gap_us", summary->longest_gap, true);
    json_count("backward_steps", summary->backward_steps, true);
    json_count("largest_backward_us", summary->largest_backward, true);
    json_count("off_sensor", summary->off_sensor, self->info.width || self->info.height);
    json_count("dropped", summary->dropped, true);
    json_streams(self);
    printf("  \"warnings\": [");
    const char *separator = "";
    cli_list_warnings(json_warning, &separator);
    puts("]\n}");
}

typedef struct {
    char text[32];
} seconds_text;

static seconds_text seconds_of(uint64_t magnitude, bool negative) {
    seconds_text seconds;
    snprintf(seconds.text, sizeof seconds.text, "%s%" PRIu64 ".%06" PRIu64 " s",
             negative ? "-" : "", magnitude / 1000000, magnitude % 1000000);
    return seconds;
}

static seconds_text time_of(int64_t t) {
    return seconds_of(t < 0 ? 0 - (uint64_t)t : (uint64_t)t, t < 0);
}

static void print_times(const evf_summary *summary) {
    const seconds_text first = time_of(summary->first_t), last = time_of(summary->last_t),
                       duration = seconds_of(duration_us(summary), false),
                       gap = seconds_of(summary->longest_gap, false);
    printf("time:      %s to %s\n", first.text, last.text);
    printf("duration:  %s (longest gap %s)\n", duration.text, gap.text);
    if (duration_us(summary) > 0)
        printf("rate:      %.0f events/s\n", events_per_second(summary));
}

static const char next_line[] = "           ";

static void print_warning(void *user, const char *message) {
    const char **label = user;
    printf("%s%s\n", *label, message);
    *label = next_line;
}

static void print_oddities(const report *self) {
    const evf_summary *summary = &self->summary;
    const char *label = "oddities:  ";
    if (summary->backward_steps) {
        printf("%s%" PRIu64 " backward times, by up to %" PRIu64 " us\n", label,
               summary->backward_steps, summary->largest_backward);
        label = next_line;
    }
    if (summary->off_sensor) {
        printf("%s%" PRIu64 " off-sensor events\n", label, summary->off_sensor);
        label = next_line;
    }
    if (summary->dropped) {
        printf("%s%" PRIu64 " events dropped, with coordinates outside 0 to 65535\n", label,
               summary->dropped);
        label = next_line;
    }
    cli_list_warnings(print_warning, &label);
    if (label != next_line)
        printf("%snone\n", label);
}

static void print_streams(const report *self) {
    const char *label = "streams:   ";
    for (size_t i = 0; i < self->stream_count; i++) {
        if (self->streams[i].kind == EVF_SIDE_TRIGGERS)
            continue;
        fputs(label, stdout);
        cli_print_stream(stdout, &self->streams[i]);
        putchar('\n');
        label = next_line;
    }
}

static void print_plain(const report *self) {
    const evf_summary *summary = &self->summary;
    printf("file:      %s\n", self->path);
    printf("format:    %s", evf_format_name(self->info.format));
    printf(self->info.details[0] ? " (%s)\n" : "%s\n", self->info.details);
    if (self->info.width && self->info.height)
        printf("sensor:    %" PRIu32 "x%" PRIu32, self->info.width, self->info.height);
    else
        printf("sensor:    not stated");
    if (summary->events == 0) {
        puts("\nevents:    0");
    } else {
        printf(" (largest x %" PRIu32 ", y %" PRIu32 ")\n", summary->x_max, summary->y_max);
        printf("events:    %" PRIu64 " (%.1f%% ON)\n", summary->events,
               100 * (double)summary->on_events / (double)summary->events);
        print_times(summary);
    }
    printf("triggers:  %" PRIu64 "\n", summary->triggers);
    print_streams(self);
    print_oddities(self);
}

static int run(const cli_arguments *arguments) {
    const evf_open_options options = evf_config_open_options(arguments->config);
    report self = {.path = arguments->operands[0], .summary = EVF_OPTIONS(evf_summary)};
    const evf_context context = arguments->context;
    evf_reader *reader = NULL;
    evf_error err;
    evf_status status = evf_reader_open(self.path, &options, &context, &reader, &err);
    if (status == EVF_OK)
        status = evf_reader_summarize(reader, &context, &self.summary, &err);
    if (status == EVF_OK)
        status = cli_list_streams(reader, &context, &self.streams, &self.stream_count, &err);
    if (status == EVF_OK) {
        self.info = evf_reader_info(reader);
        (cli_value(arguments, "json") ? print_json : print_plain)(&self);
    }
    evf_reader_close(reader);
    return status == EVF_OK ? CLI_DONE : cli_failure(&err);
}

static const cli_flag flags[] = {{"json", NULL, "print one JSON object", NULL}, {0}};

const cli_command cli_info_command = {
    .name = "info",
    .summary = "Describe a recording: format, sensor, count, duration, streams and oddities",
    .usage = "  evflux info FILE [--json]\n",
    .flags = flags,
    .groups = EVF_GROUP_INPUT | EVF_GROUP_SENSOR,
    .min_operands = 1,
    .max_operands = 1,
    .run = run};
