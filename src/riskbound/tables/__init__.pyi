from .frames import read_table as read_table
