group: io.rowferry
name: rowferry
title: rowferry
description: 'Moves tables between databases and files: exact, and all or nothing.'
body: Each task starts the rowferry program in a container or as a process, and reports its log, metrics and outputs.
videos: []
createdBy: rowferry
managedBy: rowferry
